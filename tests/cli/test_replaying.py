import json
from xml.etree import ElementTree

import pytest


@pytest.fixture(scope="module")
def original(server):
    first = server.run("editor", "Hello")
    return server.run("editor", "Where is order A-1003?", first)["id"]


@pytest.fixture(scope="module")
def saved_set(server, original):
    other = server.run("editor", "Thanks")["id"]
    server.api.post("sets", json={"name": "two", "threads": [original, other]}).raise_for_status()
    return "two"


def test_an_unchanged_replay_is_a_new_and_identical_thread(server, original):
    replay = server.cli_json("replay", original, "--mode", "STRICT")

    assert (replay["origin"], replay["mode"], len(replay["runs"])) == (original, "strict", 2)
    assert {s["source"] for run in replay["runs"] for s in run["spans"]} == {None, "recorded"}
    compared = server.cli_json("compare", original, replay["id"], "--exit-code")
    assert (compared["identical"], compared["first_difference"]) == (True, None)
    assert server.cli_json("threads", "--limit", "1")["items"][0]["id"] == replay["id"]
    assert server.cli_json("threads", "--no-replays")["items"][0]["origin"] is None


def test_a_stack_is_edited_by_name(server, original):
    edits = ["--without", "trim", "--add", 'PIIMiddleware={"pii_type": "email"}', "--add", "timing"]

    replay = server.cli_json(
        "replay", original, *edits, "--order", " reword, disclaimer", "--from-run", "2"
    )

    assert replay["runs"][0]["stack"] == ["trim", "disclaimer", "reword"]
    assert replay["runs"][1]["stack"] == ["reword", "disclaimer", "PIIMiddleware[email]", "timing"]


def test_people_see_the_first_difference_as_a_word_diff(server, original):
    text = server.cli("replay", original, "--without", "reword").stdout
    replay = text.split()[1]

    assert "{+waiting for stock" in text.partition(f"/threads/{replay}")[2]
    assert (
        server.cli_json("compare", original, replay)["first_difference"]["middleware"] == "reword"
    )
    compared = server.cli("compare", original, replay)
    assert "reword" in compared.stdout and "removed" in compared.stdout
    assert server.cli("compare", original, replay, "--exit-code", check=False).returncode == 1


def test_a_replay_that_diverges_exits_with_1(server):
    stopped = server.run("support", "How do I hack it?")

    done = server.cli("replay", stopped["id"], "--without", "keyword_guard", "--json", check=False)

    assert (done.returncode, json.loads(done.stdout)["runs"][0]["status"]) == (1, "diverged")


def test_check_passes_when_no_thread_changes(server, original):
    server.run("privacy-mask", "Hello")

    done = server.cli("check", "--agent", "privacy-mask", "--last", "1")

    assert done.stdout.startswith("Passed: 1 unchanged")


def test_check_fails_when_a_thread_changes_and_reports_it_as_junit(server, original, saved_set):
    report = server.folder / "report.xml"

    done = server.cli(
        "check", "--set", saved_set, "--without", "reword", "--junit", report, check=False
    )

    assert done.returncode == 1
    assert "1 unchanged" in done.stdout and f"tracer compare {original}" in done.stdout
    suite = ElementTree.parse(report).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert "reword" in suite.find(f"testcase[@name='{original}']/failure").get("message")


def test_a_stack_goes_from_a_file_to_a_replay_and_back(server, original):
    file = {"name": "plain", "agent": "editor", "middleware": ["trim"]}

    saved = server.cli("stacks", "import", "-", input="\ufeff" + json.dumps(file))

    assert saved.stdout == "Saved plain@1\n"
    assert "plain" in server.cli("stacks", "--agent", "editor").stdout
    assert server.cli_json("replay", original, "--stack", "plain")["runs"][1]["stack"] == ["trim"]
    assert file.items() <= json.loads(server.cli("stacks", "export", "plain").stdout).items()
    assert "trim" in server.cli("stacks", "export", "plain", "--python").stdout
