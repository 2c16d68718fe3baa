from tests.support.openai_server import OpenAIServer
from tests.support.waiting import until
from tracer.runner import demo

OWN_EDITOR = """
import tracer
from example_script import ScriptedModel
from langchain.agents import create_agent

tracer.agent("editor")(lambda: create_agent(ScriptedModel(model_name="own")))
"""


def test_the_demo_runs_only_scripted_examples_and_each_replays_identically(start_server, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_EDITOR)
    with OpenAIServer() as model:
        arguments = ("--agents", tmp_path / "mine.py", "--no-reload")
        server = start_server(*arguments, env=model.environment(), demo=True)
        until(lambda: "The examples have run" in server.log.read_text(), "the demo")
        assert model.requests == []

    threads = server.api.get("threads").json()["items"]
    assert len(threads) == len(demo.CONVERSATIONS)
    assert "editor" not in {thread["agent"] for thread in threads}
    runs = server.api.get("runs").json()["items"]
    assert {run["status"] for run in runs} == {"completed", "waiting"}
    outcomes = {"Stopped by keyword_guard", "Recovered after 8 failures", "Waiting for approval"}
    assert outcomes <= {run["outcome"] for run in runs}
    found = server.api.get("findings").json()["counts"]
    assert {"redaction_leak", "jump_ignored", "retries_multiplied"} <= found.keys()

    for agent in {thread["agent"] for thread in threads}:
        check = server.cli_json("check", "--agent", agent, "--mode", "strict")
        assert check["counts"]["unchanged"] == check["total"] > 0, check
