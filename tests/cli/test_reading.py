import json
import uuid

import pytest


@pytest.fixture(scope="module")
def leaky(server):
    return server.run("leaky", "I can't open /home/mlopez/notes.txt")


def ids(page):
    return [each["id"] for each in page["items"]]


def test_threads_are_listed_newest_first_and_can_be_narrowed(server):
    word = f"w{uuid.uuid4().hex[:10]}"
    first, second = (server.run(agent, f"Hello {word}")["id"] for agent in ("editor", "metered"))
    search = ("threads", "--search", word.upper())

    assert ids(server.cli_json(*search)) == [second, first]
    assert ids(server.cli_json(*search, "--agent", "editor")) == [first]
    assert ids(server.cli_json("--json", *search, "--limit", "1")) == [second]
    head, newest, _ = server.cli(*search).stdout.splitlines()
    assert head.startswith("THREAD") and newest.split()[:4] == [second, "metered", "1", "completed"]
    assert server.cli(*search, "--status", "failed").stdout == "No thread was found.\n"


def test_payloads_are_added_masked(server, leaky):
    done = server.cli("show", leaky["id"], "--payloads", "--json")

    spans = json.loads(done.stdout)["runs"][0]["spans"]
    assert all({"input", "output"} <= span.keys() for span in spans)
    assert (
        spans[-1]["input"]["messages"][0]["content"] == "I can't open /home/‹user_name 1›/notes.txt"
    )
    assert "mlopez" not in done.stdout + server.cli("show", leaky["id"], "--payloads").stdout


def test_findings_are_printed_with_their_fix(server, leaky):
    [finding] = leaky["runs"][0]["findings"]

    text = server.cli("show", leaky["id"]).stdout

    assert (finding["code"], finding["middleware"]) == ("redaction_leak", ["mask_a_copy"])
    assert f"! redaction_leak  {finding['message']}" in text and finding["fix"] in text


def test_audit_says_where_a_raw_value_arrived(server, leaky):
    [value] = server.cli_json("audit", leaky["id"])["values"]

    assert (value["middleware"], value["reached"]) == ("mask_a_copy", ["model", "answer"])
    row = server.cli("audit", leaky["id"]).stdout.splitlines()[1]
    assert " ".join(row.split()).startswith(f"{value['mask']} leak mask_a_copy model, answer")


def test_recorded_text_cannot_drive_the_terminal_or_forge_a_line(server):
    thread = server.run("editor", "a\x1b[2Jb\x9b1mc\u202ed\rRun 9  completed\nRun 8  completed")

    for arguments in (["show", thread["id"], "--payloads"], ["threads", "--limit", "1"]):
        for form in ([], ["--json"]):
            text = server.cli(*arguments, *form).stdout
            assert not set(text) & set("\x1b\x9b\u202e")
            assert not any(line.startswith(("Run 9", "Run 8")) for line in text.splitlines())


def test_output_survives_a_terminal_that_is_not_utf8(server, leaky):
    narrow = server.environment | {"PYTHONIOENCODING": "latin-1"}

    assert "mask_a_copy" in server.cli("show", leaky["id"], env=narrow, errors="replace").stdout
    assert json.loads(server.cli("show", leaky["id"], "--json", env=narrow).stdout) == leaky


def test_agents_are_listed_with_their_stacks(server):
    assert "mask_a_copy" in next(
        line for line in server.cli("agents").stdout.splitlines() if line.startswith("leaky")
    )


def test_one_run_of_a_thread_can_be_shown_alone(server):
    thread = server.run("editor", "Thanks", server.run("editor", "Hello"))
    show = ("show", thread["id"], "--run")

    assert server.cli_json(*show, "2") == thread["runs"][1]
    assert server.cli(*show, "2").stdout.startswith("Run 2  completed")
    assert "has runs 1 to 2" in server.cli(*show, "3", check=False).stderr
