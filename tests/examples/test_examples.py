"""Each example, recorded and explained."""

import runpy
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from tests.support.openai_server import Fails, OpenAIServer, calls
from tests.support.script import ask
from tracer import registry
from tracer.analysis import changes, findings
from tracer.analysis.summary import summarize
from tracer.capture.local import record

EXAMPLES = Path(__file__).parents[2] / "agents"
ORDER = "Where is order A-1001?"
PATH = "I can't open /home/mlopez/notes.txt"


@pytest.fixture
def talk(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    for table in ("AGENTS", "MIDDLEWARE", "MODELS"):
        monkeypatch.setattr(registry, table, {})

    def hold(agent, *texts, **options):
        for file in sorted(EXAMPLES.glob("*.py")):
            runpy.run_path(str(file))
        with record() as taped:
            graph = registry.AGENTS[agent]()
            graph.checkpointer = InMemorySaver()
            for text in texts:
                hold.streamed = [*graph.stream(ask(text), {"thread_id": "1"}, **options)]
        return taped.runs

    return hold


def effects(run, name):
    return [chip for span in run.spans if span.name == name for chip in changes.chips(span)]


def codes(runs):
    return {f.code for at, run in enumerate(runs) for f in findings.find(run, runs[:at])}


def sent(run):
    return next(span for span in reversed(run.spans) if span.kind == "model").input


@pytest.mark.parametrize(
    "agent", ["support", "hr-assistant", "metered", "editor", "privacy-block", "privacy-mask"]
)
def test_a_long_conversation_with_a_sound_example_raises_no_finding(talk, agent):
    runs = talk(agent, "Hi", ORDER, "And A-1002 and A-1003?", PATH, "How do I return it?", ORDER)

    assert {run.status for run in runs} == {"completed"}
    assert codes(runs) <= {"slow_hook"}  # That one depends on the machine.


def test_the_mistakes_are_each_found(talk):
    careless = {"slow_hook", "jump_ignored", "trim_ineffective", "reply_duplicated"}

    assert codes(talk("careless", "Hello", ORDER)) | {"slow_hook"} == careless
    assert "retries_multiplied" in codes(talk("flaky", "Hello"))


def test_the_budget_switches_models_after_five_messages(talk):
    runs = talk("support", "Hi", "Hi", "Hi", "Hi")

    assert [summarize(run).route for run in runs] == ["large"] * 3 + ["large → small"]


def test_a_trim_keeps_the_first_message_only_if_asked_to(talk):
    texts = [f"Message {number}" for number in range(7)]

    kept, dropped = (talk(agent, *texts)[-1] for agent in ("support", "editor"))

    assert effects(kept, "trim") == effects(dropped, "trim") == ["−2 messages"]
    assert sent(kept).messages[0].text == "Message 0" and len(sent(kept).messages) == 11
    assert len(sent(dropped).messages) == 4


def test_the_keyword_guard_matches_whole_words(talk):
    stopped, answered = talk("support", "How do I HACK it?", "Where is the shack?")

    assert summarize(stopped).outcome == "Stopped by keyword_guard"
    assert summarize(answered).model_calls == 1


def test_the_cost_cap_ends_a_run_once_the_tracked_usage_is_spent(talk):
    first, second = talk("metered", "word " * 2000, "Hello")

    assert first.state_after["tokens_used"] == summarize(first).tokens
    assert first.state_after["model_calls"] == 1
    assert summarize(second).outcome == "Stopped by cost_cap"


def test_progress_is_streamed_and_the_risk_verdict_is_withheld(talk):
    [run] = talk("metered", f"I want a chargeback. {ORDER}", stream_mode="custom")

    assert talk.streamed == [{"running": "look_up_order"}]
    assert run.state_after["risk"].reason == "withheld by a TracePolicy"


def test_a_reply_is_replaced_by_id_and_gets_a_disclaimer(talk):
    [run] = talk("editor", "Where is order A-1003?")

    assert effects(run, "reword") == effects(run, "disclaimer") == ["1 message edited"]
    assert run.answer.text.endswith("on its way to us.\n\nThis answer was written by an AI.")


def test_the_blocking_guard_owns_its_model_call_and_keeps_the_message_from_later_runs(talk):
    blocked, later = talk("privacy-block", PATH, "Hello")

    assert [span.caller.name for span in blocked.spans if span.is_call] == ["PersonalDataBlock"]
    assert "mlopez" not in str(sent(later).messages)


def test_the_masking_guard_replaces_the_message_and_the_leaky_one_does_not(talk):
    assert "/home/****/notes.txt" in talk("privacy-mask", PATH)[0].answer.text
    assert "/home/mlopez/notes.txt" in talk("leaky", PATH)[0].answer.text


def test_the_hr_assistant_depends_on_its_caller_and_retrieves_for_one_request(talk, caplog):
    question = "What is the salary of Sam?"
    caplog.set_level("INFO", "hr.audit")

    [manager] = talk("hr-assistant", question, context={"name": "Kim", "role": "manager"})
    remote, employee = talk("hr-assistant", "May I work remotely?", question)

    assert "$72,000" in manager.answer.text and "Kim" in sent(manager)["system"].text
    assert caplog.messages == ["A manager called look_up_salary"]
    assert effects(employee, "tools_by_role") == ["−1 tool"]
    assert "Handbook" in sent(remote)["system"].text
    assert "Handbook" not in sent(employee)["system"].text


def test_tracer_model_puts_the_examples_on_a_real_model(talk, monkeypatch):
    with OpenAIServer(Fails(429), calls("look_up_order", {"order_id": "A-1001"}), "Soon.") as model:
        for name, value in model.environment("some-model").items():
            monkeypatch.setenv(name, value)

        [run] = talk("support", ORDER)
        talk("support-scripted", ORDER)
        assert (run.answer.text, summarize(run).outcome) == ("Soon.", "Recovered after 1 failure")
        assert [request["model"] for request in model.requests] == ["some-model"] * 3

        model.script(calls("leave_balance", {"employee": "Sam"}))
        assert summarize(talk("hr-assistant", "Go")[0]).outcome == "Stopped by loop_guard"
