import json
import signal
import subprocess
import uuid

import pytest

from tests.support.waiting import until

SUPPORT = [
    "keyword_guard",
    "PIIMiddleware[email]",
    "trim",
    "budget",
    "ModelRetryMiddleware",
    "HumanInTheLoopMiddleware",
]
REFUND = "Please refund order A-1002"


def spans(run, kind):
    return [span for span in run["spans"] if span["kind"] == kind]


def test_run_prints_the_thread_with_the_documented_keys(server):
    thread = server.cli_json("run", "support", "I am ana@corp.example. Where is order A-1001?")

    [run] = thread["runs"]
    assert (thread["agent"], run["status"], run["stack"]) == ("support", "completed", SUPPORT)
    assert run["answer"].startswith("Order A-1001 is a kettle")
    assert run["findings"] == []
    assert "ana@corp.example" not in json.dumps(thread)
    assert [span["name"] for span in run["spans"] if span["changed"]] == ["PIIMiddleware[email]"]
    assert [(s["name"], s["source"]) for s in spans(run, "tool")] == [("look_up_order", "live")]
    seen = {None}
    for span in run["spans"]:
        assert span["parent"] in seen and span["id"] not in seen
        assert span["status"] == "ok" and 0 <= span["self_ms"] <= span["duration_ms"]
        assert span["jump"] is None and "input" not in span
        assert (span["model"] is not None) == (span["kind"] == "wrap_model_call")
        seen.add(span["id"])
    assert thread == server.api.get(f"threads/{thread['id']}").json()


def test_a_thread_is_continued_by_the_start_of_its_id(server):
    first = server.run("support", "Where is order A-1001?")

    thread = server.cli_json("run", "support", "And A-1002?", "--thread", first["id"][:12].upper())

    assert thread["id"] == first["id"]
    assert [run["number"] for run in thread["runs"]] == [1, 2]
    routes = [span["model"] for span in thread["runs"][1]["spans"] if span["name"] == "budget"]
    assert routes[-1] == {"received": "large", "passed": ["small"]}


def test_people_get_a_tree_with_word_diffs_and_no_colour_in_a_pipe(server):
    text = server.cli("run", "support", "-", input="\ufeffI am bo@corp.example\r\n").stdout

    assert "  user     I am ‹email 1›\n" in text
    assert "I am [-‹email 1›-]{+[REDACTED_EMAIL]+}" in text
    assert "└ model large" in text
    assert "\x1b" not in text


def test_a_jump_is_shown_with_what_it_skipped(server):
    thread = server.run("support", "How do I hack it?")

    [guard] = thread["runs"][0]["spans"]
    assert guard["jump"] == {"requested": "end", "taken": "end"}
    text = server.cli("show", thread["id"]).stdout
    assert "Stopped by keyword_guard" in text
    assert "Skipped PIIMiddleware[email], trim" in text


def test_a_context_reaches_the_agent(server):
    question = ("run", "hr-assistant", "What is the salary of Sam?")

    [run] = server.cli_json(*question, "--context", '{"role": "manager"}')["runs"]

    assert run["answer"] == "Sam earns $72,000 a year."


@pytest.mark.parametrize(
    ("decision", "answer"),
    [
        (" Approve ", "Order A-1002 is refunded"),
        ("reject", "Sorry"),
        ('{"type": "edit", "edited_action": {"args": {"order_id": "A-1001"}}}', "A-1001 is refund"),
    ],
)
def test_a_waiting_thread_is_resumed_with_a_decision(server, decision, answer):
    waiting = server.run("support", REFUND)
    assert waiting["runs"][0]["pending"][0]["args"] == {"order_id": "A-1002"}

    paused, resumed = server.cli_json("resume", waiting["id"], "--decision", decision)["runs"]

    assert (paused["status"], resumed["status"]) == ("waiting", "completed")
    assert answer in resumed["answer"]
    assert resumed["author"] and resumed["decisions"][0]["tool"] == "refund_order"


def test_a_pause_is_no_failure_and_says_how_to_go_on(server):
    done = server.cli("run", "support", REFUND)

    assert 'asks about refund_order({"order_id": "A-1002"})' in done.stdout
    assert "tracer resume" in done.stdout


def test_a_run_that_fails_exits_with_1_and_still_prints_its_json(server):
    block = {"name": "PIIMiddleware", "arguments": {"pii_type": "email", "strategy": "block"}}
    server.api.post("stacks", json={"name": "blocks", "agent": "editor", "middleware": [block]})

    arguments = ("run", "editor", "I am cy@corp.example", "--stack", "blocks", "--json")
    done = server.cli(*arguments, check=False)

    [run] = json.loads(done.stdout)["runs"]
    assert (done.returncode, run["status"], done.stderr) == (1, "failed", "")
    assert run["error"]["type"].endswith("PIIDetectionError")
    assert "cy@corp.example" not in done.stdout


def test_cancel_stops_the_running_message_and_those_behind_it(server):
    thread = server.send("gated", uuid.uuid4().hex)
    server.send("gated", uuid.uuid4().hex, thread)

    runs = server.cli_json("cancel", thread["id"])["runs"]

    assert [run["status"] for run in runs] == ["cancelled", "cancelled"]
    assert "has ended already" in server.cli("cancel", thread["id"], check=False).stderr


def test_a_timeout_leaves_the_run_going(server):
    gate = uuid.uuid4().hex

    done = server.cli("run", "gated", gate, "--timeout", "0.1", check=False)

    assert (done.returncode, done.stdout) == (3, "")
    (server.data / gate).touch()
    thread = done.stderr.partition("tracer tail ")[2][:32]
    assert server.wait(thread)["runs"][0]["status"] == "completed"


def tailing(server, *arguments):
    command = [server.bin / "tracer", "tail", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=server.environment, text=True, **pipes)


def test_tail_shows_a_hook_while_it_runs_and_ends_with_the_thread(server):
    gate = uuid.uuid4().hex
    thread = server.send("gated", gate)
    events = []

    with tailing(server, thread["id"], "--json") as tail:
        for event in map(json.loads, tail.stdout):
            events.append(event)
            if event.get("span", {}).get("name") == "gate":
                (server.data / gate).touch()

    told = [(each["span"]["name"], each["span"]["status"]) for each in events[1:-1]]
    assert ("gate", "running") in told
    ended = [name for name, status in told if status == "ok"]
    assert ended[:2] == ["greeter", "gate"] and ended[-1] == "signature" and len(ended) == 4
    assert (events[0]["event"], events[-1]["run"]["status"]) == ("start", "completed")
    assert tail.returncode == 0


def test_tail_of_everything_shows_only_new_runs_until_interrupted(server):
    old = server.run("editor", "Thanks")

    with tailing(server, "--agent", "editor") as tail:
        assert "Waiting for runs" in tail.stderr.readline()
        new = server.send("editor", "Hello")
        lines = []
        until(lambda: lines.append(tail.stdout.readline()) or "answer" in lines[-1])
        tail.send_signal(signal.SIGINT)

    assert {line[:8] for line in lines} == {new["id"][:8]} != {old["id"][:8]}
    assert tail.returncode == 0
