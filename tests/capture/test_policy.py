from collections import Counter
from typing import NotRequired

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    configure_trace_policy,
)
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, TracePolicy, omit_payload
from langsmith.anonymizer import create_anonymizer

from tests.capture.stacks import counting, only, sent
from tests.support.script import ask, calls, lookup, script
from tracer.capture.local import record
from tracer.capture.policy import rules_of_options
from tracer.capture.session import Options
from tracer.recording.events import Hidden
from tracer.recording.values import WITHHELD

VERDICT = "guilty-as-charged"
ONE = {"configurable": {"thread_id": "1"}}


class Judged(AgentState):
    verdict: NotRequired[str]


class Judge(AgentMiddleware):
    state_schema = Judged

    def __init__(self, **policy):
        self.trace_policy = TracePolicy(**policy) if policy else None

    def after_model(self, state, runtime):
        return {"verdict": VERDICT}


class WrappingJudge(AgentMiddleware):
    state_schema = Judged
    trace_policy = TracePolicy(process_outputs=omit_payload)

    def wrap_model_call(self, request, handler):
        return ExtendedModelResponse(handler(request), Command(update={"verdict": VERDICT}))


def fail(payload):
    raise ValueError(payload)


@pytest.mark.parametrize(
    ("judge", "how"),
    [
        (Judge(process_outputs=omit_payload), "omitted"),
        (Judge(process_outputs=list), "transformed"),
        (Judge(process_outputs=fail), "failed"),
        (WrappingJudge(), "omitted"),
    ],
)
def test_a_verdict_written_under_a_policy_is_nowhere_even_in_a_later_process(judge, how):
    saver, copier = InMemorySaver(), counting("copier", Counter())
    copier.trace_policy = TracePolicy(process_inputs=lambda payload: payload)
    for _ in range(2):
        with record() as taped:
            model = script(calls("lookup", {"query": "a"}), "Done.")
            stack = [counting("plain", Counter()), copier, judge]
            agent = create_agent(model, [lookup], middleware=stack, checkpointer=saver)
            assert agent.invoke(ask("Hi"), ONE)["verdict"] == VERDICT
        assert VERDICT.encode() not in sent(taped.bodies)
        [run] = taped.runs
        assert (run.state_after["verdict"], run.end.dropped) == (WITHHELD, 0)
        span = next(span for span in run.spans if span.name == judge.name)
        assert (span.end.hidden.how, span.step.before, span.step.after) == (how, None, None)


def test_a_verdict_stays_withheld_in_the_next_agent(taped):
    judge = Judge(process_outputs=omit_payload)
    judged = create_agent(script(), middleware=[judge], name="first").invoke(ask("Hi"))
    create_agent(script(), state_schema=Judged, name="second").invoke(judged)
    assert taped.runs[1].state_after["verdict"] == WITHHELD
    assert VERDICT.encode() not in sent(taped.bodies)


def test_another_hooks_processor_cannot_pass_a_verdict_on(taped):
    class Echo(AgentMiddleware):
        state_schema = Judged
        trace_policy = TracePolicy(process_outputs=lambda update: update)

        def after_agent(self, state, runtime):
            return {**state}

    stack = [Echo(), Judge(process_outputs=lambda update: len(update["verdict"]))]
    agent = create_agent(script(), middleware=stack, checkpointer=InMemorySaver())
    for _ in range(2):
        agent.invoke(ask("Hi"), ONE)
    assert only(taped.runs[1], "after_model").output["value"] == len(VERDICT)
    assert VERDICT.encode() not in sent(taped.bodies)


def test_without_a_policy_the_verdict_is_recorded(taped):
    create_agent(script(), middleware=[Judge()]).invoke(ask("Hi"))
    assert VERDICT.encode() in sent(taped.bodies)


def test_a_processor_gets_a_copy(taped):
    """On a wrap hook: for a node hook, LangGraph itself hands the processor the real state."""

    def vandal(payload):
        for message in payload["request"]["messages"]:
            message.content = "gone"
        return {"kept": True}

    hooks = counting("vandal", Counter(), ["wrap_model_call"])
    hooks.trace_policy = TracePolicy(process_inputs=vandal)
    model = script()
    result = create_agent(model, middleware=[hooks]).invoke(ask("Hi"))
    assert model.seen[0][0].text == result["messages"][0].text == "Hi"
    span = only(taped.runs[0], "wrap_model_call")
    assert (dict(span.input), span.attempts[0].request) == ({"value": {"kept": True}}, None)
    assert (span.start.messages, span.attempts[0].start.model) == (1, "large")


def test_the_default_is_read_at_call_time_and_a_middlewares_own_replaces_it(taped):
    stack = [counting("plain", Counter(), ["before_model"]), Judge(process_outputs=omit_payload)]
    agent = create_agent(script(), middleware=stack)
    configure_trace_policy(TracePolicy(process_inputs=omit_payload))
    try:
        agent.invoke(ask("Hi"))
    finally:
        configure_trace_policy(None)
    plain, judge = only(taped.runs[0], "before_model"), only(taped.runs[0], "after_model")
    assert (plain.input, plain.start.hidden) == (None, Hidden("omitted", "default", "omit_payload"))
    assert judge.input.messages[0].text == "Hi"


def test_an_error_of_a_hook_under_a_policy_keeps_only_its_class(taped):
    class Raises(Judge):
        def after_model(self, state, runtime):
            raise ValueError(VERDICT)

    with pytest.raises(ValueError, match=VERDICT):
        create_agent(script(), middleware=[Raises(process_outputs=omit_payload)]).invoke(ask("Hi"))
    assert taped.runs[0].end.error.type == "builtins.ValueError"
    assert VERDICT.encode() not in sent(taped.bodies)


def play(options):
    with record(options) as taped:
        model = script(calls("lookup", {"query": "acct-123"}), ValueError("No acct-123."))
        agent = create_agent(model, [lookup], middleware=[counting("all", Counter())])
        with pytest.raises(ValueError, match="acct-123"):
            agent.invoke(ask("I am acct-123."), {"metadata": {"who": "acct-123"}})
    assert b"acct-123" not in sent(taped.bodies)
    assert taped.runs[0].end.dropped == 0
    return taped.runs[0]


def test_without_payloads_only_facts_are_sent():
    run = play(Options(rules=rules_of_options(True, True)))
    assert [span.name for span in run.spans if span.is_call] == ["large", "lookup", "large"]
    assert "hides payloads" in run.start.unreplayable


def test_an_anonymizer_is_applied_to_every_text():
    run = play(Options(anonymizer=create_anonymizer([{"pattern": r"acct-\d+", "replace": "<a>"}])))
    assert run.input.messages[0].text == "I am <a>."
    assert only(run, "tool").input["args"] == {"query": "<a>"}


def test_hiding_functions_get_each_spans_payload():
    run = play(Options(rules=rules_of_options(lambda given: {"keys": sorted(given)}, True)))
    assert only(run, "tool").input["value"] == {"keys": ["args", "id", "name"]}
