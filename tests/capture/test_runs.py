import logging
from collections import Counter

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, PIIMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from tests.capture.stacks import counting, only, sent
from tests.support.script import ask, calls, lookup, script
from tracer import limits
from tracer.capture import payloads
from tracer.capture.langchain_private import contract
from tracer.capture.local import record
from tracer.capture.session import Options

ONE = {"configurable": {"thread_id": "1"}}
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


def test_a_pause_is_waiting_and_an_error_that_mentions_one_is_failed(taped):
    model = script(calls("lookup", {"query": "a"}), RuntimeError("GraphInterrupt, it said"))
    stack = [HumanInTheLoopMiddleware({"lookup": True})]
    agent = create_agent(model, [lookup], middleware=stack, checkpointer=InMemorySaver())
    agent.invoke(ask("Hi"), ONE)
    with pytest.raises(RuntimeError, match="it said"):
        agent.invoke(APPROVE, ONE)

    [(paused, resumed)] = taped.threads.values()
    assert (paused.status, only(paused, "after_model").status) == ("waiting", "interrupted")
    assert (resumed.status, resumed.start.resumed) == ("failed", True)
    assert resumed.input["resume"] == APPROVE.resume
    assert resumed.state_before.digest == paused.state_after.digest


def test_a_pause_beside_a_tool_that_ran_records_each_execution_once():
    executions, saver = Counter(), InMemorySaver()

    @tool
    def act(careful: bool) -> str:
        """Act."""
        executions[careful] += 1
        return interrupt("Sure?") if careful else "Done."

    def play(given, *replies):
        with record() as taped:
            create_agent(script(*replies), [act], checkpointer=saver, name="a").invoke(given, ONE)
        return taped.threads

    first = play(ask("Go"), calls("act", {"careful": False}, {"careful": True}))
    second = play(Command(resume="Yes."), "All done.")
    assert first.keys() == second.keys()
    spans = [span for each in (first, second) for [run] in each.values() for span in run.spans]
    assert Counter(s.input["args"]["careful"] for s in spans if s.kind == "tool") == executions


def test_an_agent_inside_a_larger_graph_is_a_run_with_its_decision(taped):
    model = script(calls("lookup", {"query": "a"}), "Done.")
    stack = [HumanInTheLoopMiddleware({"lookup": True})]
    graph = StateGraph(MessagesState)
    graph.add_node("agent", create_agent(model, [lookup], middleware=stack, name="inner"))
    app = graph.add_edge(START, "agent").compile(checkpointer=InMemorySaver())
    app.invoke(ask("Hi"), ONE | {"tags": ["beta"], "metadata": {"team": "x"}})
    app.invoke(APPROVE, ONE)

    [(paused, resumed)] = taped.threads.values()
    assert (paused.status, resumed.status, resumed.answer.text) == ("waiting", "completed", "Done.")
    assert (paused.setting["tags"], paused.setting["metadata"]) == (["beta"], {"team": "x"})
    assert resumed.input["resume"] == APPROVE.resume


def test_different_agents_never_share_a_thread(taped):
    for options in ({"name": "a"}, {"name": "b"}, {"name": "a"}, {}, {"tools": [lookup]}):
        create_agent(script(), **options).invoke(ask("Hi"), ONE)
    assert [len(runs) for runs in taped.threads.values()] == [2, 1, 1, 1]


def test_a_run_that_uses_up_its_steps_failed(taped):
    agent = create_agent(script(lambda messages: calls("lookup", {"query": "a"})), [lookup])
    with pytest.raises(GraphRecursionError):
        agent.invoke(ask("Hi"), {"recursion_limit": 4})
    assert taped.runs[0].end.error.type == "langgraph.errors.GraphRecursionError"
    assert taped.runs[0].setting["recursion_limit"] == 4


def test_a_stream_that_is_closed_early_was_cancelled(taped):
    stream = create_agent(script(calls("lookup", {"query": "a"})), [lookup]).stream(ask("Hi"))
    next(stream)
    stream.close()
    assert taped.runs[0].status == "cancelled"


def test_sampling_keeps_or_leaves_out_whole_threads():
    with record(Options(sample=0.5)) as taped:
        agent = create_agent(script(), name="sampled")
        for thread in [*range(40)] * 2:
            agent.invoke(ask("Hi"), {"configurable": {"thread_id": thread}})
    assert 10 < len(taped.threads) < 30
    assert {len(runs) for runs in taped.threads.values()} == {2}


def test_ten_times_the_turns_send_about_ten_times_the_bytes():
    def size(turns):
        with record() as taped:
            stack = [PIIMiddleware("email")]  # It keeps a state key that grows with each turn.
            agent = create_agent(script("ok"), middleware=stack, checkpointer=InMemorySaver())
            for turn in range(turns):
                result = agent.invoke(ask(f"Turn {turn}, from a{turn}@corp.example"), ONE)
        state = taped.runs[-1].state_after
        assert [each.text for each in state.messages] == [m.text for m in result["messages"]]
        assert len(state["pii_input_fingerprints"]["PIIMiddleware[email]"]) == turns
        return len(sent(taped.bodies))

    assert size(80) < 11.5 * size(8)


def test_a_fault_in_capture_is_counted_and_the_agent_goes_on(monkeypatch, caplog):
    monkeypatch.setattr(payloads, "model_call", lambda *_: 1 / 0)
    with record() as taped, caplog.at_level(logging.WARNING, "tracer"):
        result = create_agent(script("Fine.")).invoke(ask("Hi"))
    assert result["messages"][-1].text == "Fine."
    assert (taped.runs[0].status, taped.runs[0].end.dropped) == ("completed", 1)
    assert "could not record" in caplog.text


def test_spans_past_the_limit_are_counted(monkeypatch):
    monkeypatch.setattr(limits, "SPANS_PER_RUN", 2)
    with record() as taped:
        create_agent(script(), middleware=[counting("all", Counter())]).invoke(ask("Hi"))
    assert (len(taped.runs[0].spans), taped.runs[0].end.dropped) == (2, 4)


def test_a_langchain_that_does_not_fit_is_named(monkeypatch):
    contract.check()
    monkeypatch.delattr("langgraph.prebuilt.ToolNode._execute_tool_sync")
    with pytest.raises(contract.UnsupportedLangChainError, match=r"ToolNode\._execute_tool_sync"):
        contract.check()
