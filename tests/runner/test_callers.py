"""A replay calls the agent as the original's program did, run by run."""

import asyncio
from contextlib import aclosing

import pytest
from langchain.agents import create_agent
from langchain.agents import middleware as lc
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from tests.support.script import ask, calls, lookup, script

ONE = {"configurable": {"thread_id": "1"}}
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


def looks_up(*queries):
    return script(*(calls("lookup", {"query": query}) for query in queries), "Done.")


def test_history_without_ids_is_given_again_in_full(bench):
    bench.agent(script())
    history = [("user", "One"), ("ai", "Yes"), ("user", "Two")]
    replay = bench.replay(bench.outside(lambda agent: agent.invoke({"messages": history})))
    replay.assert_identical()
    assert replay.sent() == ["One", "Yes", "Two"]


def test_a_resumed_run_has_its_own_context(bench):
    @lc.dynamic_prompt
    def serving(request):
        return f"You serve {request.runtime.context['user']}."

    def program(agent):
        agent.invoke(ask("Hi"), ONE, context={"user": "Ann"})
        agent.invoke(APPROVE, ONE, context={"user": "her manager"})

    stack = [serving, lc.HumanInTheLoopMiddleware({"lookup": True})]
    bench.agent(looks_up("a"), [lookup], stack, checkpointer=InMemorySaver())
    bench.replay(bench.outside(program)).assert_identical()


def test_a_run_that_a_worker_resumed_gets_a_new_agent_again(bench):
    class Counting(lc.AgentMiddleware):
        count = 0

        def wrap_model_call(self, request, handler):
            self.count += 1
            return handler(request.override(system_prompt=f"Call {self.count}."))

    def reply(messages):
        return "Done." if messages[-1].type == "tool" else calls("lookup", {"query": "a"})

    review = lc.HumanInTheLoopMiddleware({"lookup": True})
    bench.register(lambda: create_agent(script(reply), [lookup], middleware=[Counting(), review]))
    bench.replay(bench.resume(bench.send("Hi"), "approve")).assert_identical()


@pytest.mark.parametrize("where", [{"interrupt_before": ["tools"]}, {"interrupt_after": ["model"]}])
def test_a_breakpoint_that_the_caller_set_holds_for_that_run_alone(bench, where):
    def program(agent):
        agent.invoke(ask("Hi"), ONE, **where)
        agent.invoke(None, ONE)

    bench.agent(looks_up("a", "b"), [lookup], checkpointer=InMemorySaver())
    replay = bench.replay(bench.outside(program))
    replay.assert_identical()
    assert replay.statuses == ["waiting", "completed"]


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_stream_that_the_caller_left_is_left_at_the_same_step(bench, asynchronous):
    async def first_chunk(agent):
        async with aclosing(agent.astream(ask("Hi"))) as chunks:
            await anext(chunks)

    def program(agent):
        return asyncio.run(first_chunk(agent)) if asynchronous else next(agent.stream(ask("Hi")))

    bench.agent(looks_up("a"), [lookup])
    replay = bench.replay(bench.outside(program))
    replay.assert_identical()
    assert replay.statuses == ["cancelled"]


def test_a_replay_that_waited_goes_on_from_its_place_in_reused_hooks(bench):
    @lc.before_model
    def note(state, runtime):
        return {"messages": [("user", f"Note on {len(state['messages'])}.")]}

    bench.agent(looks_up("a"), [lookup], [note])
    review = 'HumanInTheLoopMiddleware={"interrupt_on": {"lookup": true}}'
    waiting = bench.replay(bench.send("Hi"), add=[review], reuse=("note",))
    replay = bench.resume(waiting, "approve")
    assert replay.sent()[-1] == "Note on 4."
    assert set(replay.sources) == {"recorded"}


def test_a_decision_is_not_used_twice_after_the_replay_waited(bench):
    def reviewing(*queries):
        @lc.after_model
        def reword(state, runtime):
            reply = state["messages"][-1]
            for call in reply.tool_calls:
                call["args"] = {"query": queries[len(state["messages"]) // 2 - 1]}
            return {"messages": [reply]}

        stack = [lc.HumanInTheLoopMiddleware({"lookup": True}), reword]
        bench.agent(looks_up("a", "b", "c"), [lookup], stack, checkpointer=InMemorySaver())

    def program(agent):
        for given in (ask("Hi"), APPROVE, APPROVE, APPROVE):
            agent.invoke(given, ONE)

    reviewing("a", "b", "c")
    original = bench.outside(program)
    reviewing("a", "other", "a")
    replay = bench.resume(bench.replay(original), "approve")
    assert replay.statuses == ["waiting"] * 3
