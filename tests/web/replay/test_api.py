import pytest

from tests.support.lab import EMAIL, compared, replayed, report_of, thread_of

PII = "PIIMiddleware[email]"


@pytest.fixture
def thread(server):
    return thread_of(server, f"I am {EMAIL}", "Thanks")


def test_an_unchanged_replay_is_identical(server, thread):
    found = replayed(server, thread[:10])
    assert (found["identical"], found["first_difference"], found["diffs"]) == (True, None, [])


def test_figures_that_rest_on_a_stand_in_are_marked(server, thread):
    found = replayed(server, thread, without=["manners"])
    assert found["first_difference"]["middleware"] == "manners"
    assert {each["name"]: each["estimated"] for each in found["totals"]}["Tokens"]
    assert "2 answers are stand-ins" in found["verdict"][-1]
    assert "The answers are the same." not in found["verdict"]


def test_a_later_run_can_be_replayed_with_another_message(server, thread):
    found = replayed(server, thread, from_run=2, text="Thanks, please")
    assert [each["state"] for each in found["runs"]] == ["inherited", "different"]
    assert found["first_difference"]["middleware"] is None
    assert "The input is not the same" in found["first_difference"]["message"]


def test_a_strict_replay_stops_at_the_difference_and_shows_it(server, thread):
    added = {"name": "PIIMiddleware", "arguments": {"pii_type": "greeting", "detector": "Thanks"}}
    found = replayed(server, thread, mode="strict", add=[added])
    assert found["first_difference"]["run"] == 2
    assert "stand-in" not in " ".join(found["verdict"])
    assert found["first_difference"]["middleware"] == "PIIMiddleware[greeting]"
    assert server.thread(found["replay"])["runs"][-1]["status"] == "diverged"
    assert {"op": "insert", "text": "[REDACTED_GREETING]"} in found["diffs"][0]["pieces"]


def test_a_live_replay_says_what_it_would_send_and_needs_confirming(server, thread):
    asked = {"mode": "live", "without": [PII]}
    preview = server.api.post(f"threads/{thread}/replay/preview", json=asked).json()
    assert preview["newly_sent"] == [{"mask": "‹email 1›", "type": "email", "middleware": PII}]
    refused = server.api.post(f"threads/{thread}/replay", json=asked)
    assert (refused.status_code, list(refused.json()["fields"])) == (409, ["confirmed"])
    assert EMAIL not in refused.text


@pytest.mark.parametrize(
    ("asked", "field"),
    [
        ({"without": ["nobody"]}, "without"),
        ({"withuot": ["manners"]}, "withuot"),
        ({"add": ['PIIMiddleware={"pii_type": 7}']}, "entries.4.pii_type"),
        ({"add": [{"name": "ShellToolMiddleware"}]}, "entries.4"),
        ({"model": "http://elsewhere.example/v1"}, "model"),
        ({"from_run": 3}, "from_run"),
        ({"mode": "fast"}, "mode"),
    ],
)
def test_a_faulty_request_is_refused_by_field(server, thread, asked, field):
    reply = server.api.post(f"threads/{thread}/replay", json=asked)
    assert (reply.status_code, list(reply.json()["fields"])) == (422, [field])


def test_a_hook_that_reads_the_time_is_named_as_not_repeating(server):
    found = replayed(server, thread_of(server, "Hello", agent="lab-clock"))
    assert found["first_difference"]["middleware"] == "clock"
    assert found["first_difference"]["does_not_repeat"] is True


def test_a_replay_that_asks_a_new_question_says_that_it_waits(server):
    thread = thread_of(server, "Where is order A-1001?", agent="support")
    asks = 'HumanInTheLoopMiddleware={"interrupt_on": {"look_up_order": true}}'
    found = replayed(server, thread, without=["HumanInTheLoopMiddleware"], add=[asks])
    assert "(reconfigured) paused the run only in the replay" in found["verdict"][0]
    assert found["verdict"][1].startswith("The replay is waiting")


def test_what_matters_leaves_out_runs_on_an_earlier_stack(server):
    stack = {"name": "only looking", "agent": "lab", "middleware": ["onlooker"]}
    server.api.post("stacks", json=stack).raise_for_status()
    thread = server.run("lab", "Later", server.run("lab", "At first"), stack=stack["name"])
    found = report_of(server, server.api.post(f"threads/{thread['id']}/matters").json())
    assert (found["passed"], found["total"]) == (True, 2)


def test_what_matters_tries_each_removal_and_each_swap(server):
    thread = thread_of(server, f"I am {EMAIL}", "Something forbidden")
    assert server.api.get(f"threads/{thread}/matters").status_code == 404
    found = report_of(server, server.api.post(f"threads/{thread}/matters").json())
    assert {each["label"]: each["outcome"] for each in found["items"]} == {
        "": "unchanged",
        "Without doorman": "diverged",
        f"Without {PII}": "leaking",
        "Without onlooker": "unchanged",
        "Without manners": "changed",
        f"{PII} before doorman": "unchanged",
        f"onlooker before {PII}": "unchanged",
        "manners before onlooker": "unchanged",
    }
    changed = next(each for each in found["items"] if each["outcome"] == "changed")
    assert compared(server, thread, changed["replay"])["identical"] is False
    page = server.http.get(f"threads/{thread}/matters").text
    assert f"doorman, {PII} and manners matter here." in page
