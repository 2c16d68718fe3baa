from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.support.axe import serious_violations
from tests.support.lab import EMAIL, checked, report_of, thread_of
from tests.support.waiting import until
from tracer import limits

PII = "PIIMiddleware[email]"


@pytest.fixture
def threads(server):
    texts = ["Hello", "Something forbidden", f"I am {EMAIL}"]
    return [thread_of(server, text) for text in texts]


@pytest.fixture
def name():
    return f"set {uuid4().hex[:8]}"


def counts(report):
    return {outcome: count for outcome, count in report["counts"].items() if count}


def test_a_check_of_the_same_stack_passes(server, threads):
    report = checked(server, threads=threads)
    assert (report["passed"], counts(report), report["causes"]) == (True, {"unchanged": 3}, [])


def test_outcomes_are_grouped_by_cause_with_the_gravest_first(server, threads):
    report = checked(server, threads=threads, without=["doorman", PII])
    assert report["passed"] is False
    assert [each["outcome"] for each in report["items"]] == ["unchanged", "diverged", "leaking"]
    causes = [(each["outcome"], each["middleware"], each["count"]) for each in report["causes"]]
    assert causes == [("leaking", PII, 1), ("diverged", "doorman", 1)]
    assert EMAIL not in str(report)


def test_a_blocked_replay_is_counted_with_its_middleware(server):
    thread_of(server, "Hello", agent="lab-outreach")
    [cause] = checked(server, agent="lab-outreach", last=1)["causes"]
    assert (cause["outcome"], cause["middleware"]) == ("blocked", "outreach")


def test_a_check_that_replayed_nothing_does_not_pass(server, threads):
    report = checked(server, threads=threads, from_run=5)
    assert (report["passed"], counts(report)) == (False, {"skipped": 3})
    assert "There is no run 5" in report["items"][0]["message"]


def test_a_live_check_sends_no_kept_value_unless_it_is_confirmed(server, threads):
    report = checked(server, threads=threads[2:], mode="live", without=[PII])
    assert (report["passed"], report["items"][0]["replay"]) == (False, None)
    assert "Confirm" in report["items"][0]["message"]


@pytest.mark.parametrize(
    ("asked", "status", "cause"),
    [
        ({"agent": "lab", "without": ["nobody"]}, 422, 'no middleware named "nobody"'),
        ({"agent": "lab", "stack": "no such stack"}, 404, "No stack is saved"),
        ({"agent": "nobody"}, 409, "No thread of nobody was found"),
        ({"set": "no such set"}, 404, "No set is saved"),
        ({"filters": "status=sleepy"}, 422, "status"),
        ({}, 422, "Name an agent"),
    ],
)
def test_a_check_that_cannot_work_is_refused_at_once(server, threads, asked, status, cause):
    reply = server.api.post("checks", json=asked)
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_a_stuck_check_lets_a_message_through_and_is_cancelled(server):
    gate = server.data / uuid4().hex
    gate.touch()
    sent = [server.send("gated", gate.name) for _ in range(limits.BULK_WINDOW + 2)]
    ids = [server.wait(thread)["id"] for thread in sent]
    gate.unlink()
    check = server.api.post("checks", json={"threads": ids}).json()
    try:
        assert server.run("lab", "Am I served?")["runs"][0]["status"] == "completed"
    finally:
        assert server.api.post(f"checks/{check['id']}/cancel").json()["cancelled"]
    report = report_of(server, check)
    assert (report["passed"], counts(report)) == (False, {"cancelled": len(ids)})
    started = [each["replay"] for each in report["items"] if each["replay"]]
    assert len(started) == limits.BULK_WINDOW
    assert {server.wait(each)["runs"][0]["status"] for each in started} == {"cancelled"}

    gate.touch()
    before = len(server.api.get("threads", params={"q": gate.name, "replays": 1}).json()["items"])
    check = server.api.post("checks", json={"threads": ids}).json()

    def replays():
        found = server.api.get("threads", params={"q": gate.name, "replays": 1, "limit": 200})
        return len(found.json()["items"]) - before

    until(lambda: replays() >= len(ids), "workers to go past the window with nobody watching")
    assert counts(report_of(server, check)) == {"unchanged": len(ids)}


def test_a_set_is_saved_by_filter_grows_by_name_and_loses_erased_threads(server, threads, name):
    extra = server.run("lab", "Soon erased")["id"]
    by_filter = {"name": name, "agent": "lab", "filters": "q=soon+erased"}
    assert server.api.post("sets", json=by_filter).json()["threads"] == [extra]
    grown = server.api.post("sets", json={"name": name.upper(), "threads": threads}).json()
    assert (grown["name"], grown["size"]) == (name, 4)
    server.api.delete(f"threads/{extra}").raise_for_status()
    server.api.delete(f"sets/{name}/threads/{threads[0]}").raise_for_status()
    assert set(server.api.get(f"sets/{name}").json()["threads"]) == set(threads[1:])
    assert server.api.delete(f"sets/{name}").status_code == 204
    assert server.thread(threads[1])["id"] == threads[1]


def test_threads_of_two_agents_need_one_chosen(server, threads, name):
    mixed = [*threads, thread_of(server, "Hello", agent="lab-clock")]
    assert server.api.post("sets", json={"name": name, "threads": mixed}).status_code == 422
    page = server.http.post("sets", data={"name": name, "thread": mixed}).text
    assert "lab (3 threads)" in page
    server.http.post("sets", data={"name": name, "thread": mixed, "agent": "lab"})
    assert server.api.get(f"sets/{name}").json()["size"] == 3


def test_a_set_is_replayed_against_an_edited_stack_in_the_browser(server, page, threads, name):
    server.api.post("sets", json={"name": name, "threads": threads}).raise_for_status()
    page.goto("/sets")
    page.get_by_role("link", name=name).click()
    expect(page.get_by_role("link", name="I am ‹email 1›")).to_be_visible()
    assert serious_violations(page) == []
    page.get_by_role("link", name="Replay against a stack").click()
    page.get_by_role("checkbox", name="manners").first.uncheck()
    page.get_by_role("button", name="Replay", exact=True).click()
    expect(page.locator("h1")).to_have_text("Without manners")
    expect(page.locator("#progress")).to_have_count(0)
    expect(page.locator("#counts")).to_contain_text("Unchanged1Changed2")
    assert serious_violations(page) == []
    page.locator("#causes").get_by_role("link", name="manners").click()
    expect(page.locator("#trials tbody tr")).to_have_count(2)
    page.get_by_role("link", name="Hello").click()
    expect(page.locator("#headline")).to_have_text("Different because of manners")
    page.goto("/sets")
    expect(page.get_by_role("row", name=f"3 of {name}")).to_contain_text("2 changed")
    assert serious_violations(page) == []
