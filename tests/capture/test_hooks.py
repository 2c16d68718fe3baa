import asyncio
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    after_agent,
    after_model,
    before_model,
    wrap_model_call,
    wrap_tool_call,
)
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.types import Command

from tests.capture.stacks import counting, hook_counts, only
from tests.support.openai_server import OpenAIServer, streams
from tests.support.script import ask, calls, lookup, script
from tracer.capture import session
from tracer.capture.context import current_middleware
from tracer.recording.agents import HOOKS


async def drain(stream):
    return [chunk async for chunk in stream][-1]


WAYS = {
    "invoke": lambda agent: agent.invoke(ask("Hi")),
    "stream": lambda agent: list(agent.stream(ask("Hi"), stream_mode="values"))[-1],
    "ainvoke": lambda agent: asyncio.run(agent.ainvoke(ask("Hi"))),
    "astream": lambda agent: asyncio.run(drain(agent.astream(ask("Hi"), stream_mode="values"))),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("seed", range(4))
def test_spans_equal_the_counts_that_middleware_keep_and_the_result_is_unchanged(taped, way, seed):
    def play(counts):
        rng = random.Random(seed)
        stack = [
            counting(f"m{n}", counts, rng.sample(HOOKS, rng.randint(1, 6)), way[0] == "a")
            for n in range(rng.randint(1, 5))
        ]
        model = script(calls("lookup", {"query": "a"}, {"query": "b"}), "Both found.")
        agent = create_agent(model, [lookup], middleware=stack)
        graph = agent.get_graph()
        said = [(each.type, each.content) for each in WAYS[way](agent)["messages"]]
        return said, list(graph.nodes), sorted(graph.edges)

    counts, plain_counts = Counter(), Counter()
    recorded = play(counts)
    active, session.active = session.active, None
    assert play(plain_counts) == recorded
    session.active = active

    [run] = taped.runs
    assert hook_counts(run) == counts == plain_counts
    assert Counter(span.kind for span in run.spans if span.is_call) == {"model": 2, "tool": 2}
    assert {span.status for span in run.spans} == {"ok"}
    assert run.answer.text == "Both found."


def test_a_hook_still_gets_its_config_by_name(taped):
    seen = []

    class Reads(AgentMiddleware):
        def before_model(self, state, config: RunnableConfig):
            seen.append(config["configurable"]["plan"])

    create_agent(script(), middleware=[Reads()]).invoke(ask("Hi"), {"configurable": {"plan": "x"}})
    assert seen == ["x"]
    assert taped.runs[0].setting["configurable"] == {"plan": "x"}


def test_retries_around_a_fallback_are_six_nested_calls(taped):
    first = script(TimeoutError("busy"), name="large")
    second = script(TimeoutError("busy"), TimeoutError("busy"), "At last.", name="small")
    stack = [ModelRetryMiddleware(max_retries=2, initial_delay=0), ModelFallbackMiddleware(second)]
    create_agent(first, middleware=stack).invoke(ask("Hi"))

    made = [span for span in taped.runs[0].spans if span.kind == "model"]
    assert [span.name for span in made] == ["large", "small"] * 3
    assert [span.status for span in made] == ["error"] * 5 + ["ok"]
    assert [(span.parent.start.attempt, span.start.attempt) for span in made] == [
        (outer, inner) for outer in (1, 2, 3) for inner in (1, 2)
    ]
    assert [each.start.model for each in made[0].parent.attempts] == ["large", "small"]
    assert made[0].end.error.type == "builtins.TimeoutError"
    assert made[-1].end.usage.input == 10


def test_a_hook_that_passes_everything_on_changed_nothing(taped):
    stack = [counting("idle", Counter())]
    model = script(calls("lookup", {"query": "a"}), "Done.")
    create_agent(model, [lookup], middleware=stack, name="named").invoke(ask("Hi"))
    for span in taped.runs[0].spans:
        assert span.end.changed == span.end.mutated == ()
        assert all(attempt.start.changed == () for attempt in span.attempts)


def test_own_time_leaves_out_the_handler(taped):
    model = script(lambda messages: time.sleep(0.02) or "Done.")
    create_agent(model, middleware=[counting("outer", Counter())]).invoke(ask("Hi"))
    hook, call = only(taped.runs[0], "wrap_model_call"), only(taped.runs[0], "model")
    assert hook.self_us <= hook.duration_us - call.duration_us


@pytest.mark.parametrize(
    ("declared", "target", "taken", "model_calls"),
    [(["end"], "end", "end", 0), (None, "end", None, 1), (["tools"], "tools", None, 1)],
)
def test_a_jump_is_taken_only_where_the_graph_follows_it(
    taped, declared, target, taken, model_calls
):
    @before_model(can_jump_to=declared)
    def guard(state, runtime):
        return {"jump_to": target}

    model = script()
    create_agent(model, [lookup], middleware=[guard]).invoke(ask("Hi"))
    span = only(taped.runs[0], "before_model")
    assert (span.jump_requested, span.jump_taken, len(model.seen)) == (target, taken, model_calls)


def test_an_undeclared_jump_from_the_first_after_model_is_honoured(taped):
    @after_model
    def stop(state, runtime):
        return {"jump_to": "end"}

    @after_agent
    def last(state, runtime):
        return None

    model = script(calls("lookup", {"query": "a"}))
    create_agent(model, [lookup], middleware=[stop, last]).invoke(ask("Hi"))
    assert only(taped.runs[0], "after_model").jump_taken == "end"
    assert [span.kind for span in taped.runs[0].spans] == ["model", "after_model", "after_agent"]


def test_a_command_from_a_node_hook_keeps_its_target(taped):
    @before_model
    def leave(state, runtime):
        return Command(goto="__end__")

    create_agent(script(), middleware=[leave]).invoke(ask("Hi"))
    assert only(taped.runs[0], "before_model").end.goto == "__end__"
    assert only(taped.runs[0], "model").status == "ok"


def test_a_change_in_place_belongs_to_the_hook_that_made_it(taped):
    @before_model
    def shout(state, runtime):
        state["messages"][0].content = "HI"

    @wrap_model_call
    def disarm(request, handler):
        request.tools.clear()
        return handler(request)

    stack = [shout, counting("outer", Counter()), disarm]
    create_agent(script(), [lookup], middleware=stack).invoke(ask("Hi"))
    [run] = taped.runs
    assert {s.name: s.end.mutated for s in run.spans if s.end.mutated} == {
        "shout": ("messages",),
        "disarm": ("tools",),
    }
    span = only(run, "before_model", "shout")
    assert (span.input.messages[0].text, span.input_after.messages[0].text) == ("Hi", "HI")


def test_an_edit_deep_inside_an_old_message_is_seen(taped):
    @after_agent
    def edit(state, runtime):
        state["messages"][1].tool_calls[0]["args"]["query"] = "b"

    model = script(calls("lookup", {"query": "a"}), "Done.")
    create_agent(model, [lookup], middleware=[edit]).invoke(ask("Hi"))
    assert taped.runs[0].state_after.messages[1].tool_calls[0]["args"] == {"query": "b"}


def in_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def in_pool(work):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()


@pytest.mark.parametrize("how", [lambda work: work(), in_thread, in_pool])
def test_calls_inside_a_hook_are_attributed_to_it(taped, how):
    callers = []
    judge = script(lambda messages: callers.append(current_middleware()) or "Safe.", name="judge")

    @before_model
    def guard(state, runtime):
        how(lambda: (judge.invoke("Is it safe?"), lookup.invoke({"query": "rules"})))

    create_agent(script(), middleware=[guard]).invoke(ask("Hi"))
    made = [(s.name, s.caller and s.caller.name) for s in taped.runs[0].spans if s.is_call]
    assert made == [("judge", "guard"), ("lookup", "guard"), ("large", None)]
    assert callers == ["guard"]


def test_a_model_streamed_inside_a_hook_is_one_call(taped):
    with OpenAIServer(streams("Sa", "fe")) as server:
        judge = server.model()

        @before_model
        def guard(state, runtime):
            return {"messages": [AIMessage("".join(each.text for each in judge.stream("Safe?")))]}

        create_agent(script(), middleware=[guard]).invoke(ask("Hi"))
    [call] = only(taped.runs[0], "before_model").children
    assert (call.input.messages[0].text, call.output.messages[0].text) == ("Safe?", "Safe")


@pytest.mark.parametrize("reviewed", [False, True])
def test_tokens_are_sent_only_where_no_hook_can_still_rewrite_them(taped, reviewed):
    stack = [counting("review", Counter(), ["after_model"])] * reviewed
    with OpenAIServer(streams("Hel", "lo")) as server:
        agent = create_agent(server.model(), middleware=stack)
        list(agent.stream(ask("Hi"), stream_mode="messages"))
    call = only(taped.runs[0], "model")
    assert call.end.streamed
    assert (call.text, call.output.messages[0].text) == ("" if reviewed else "Hello", "Hello")


def test_twenty_async_runs_with_parallel_tools_and_a_sub_agent_do_not_mix(taped):
    def echo(messages):
        return f"about {messages[0].content}"

    def delegate(messages):
        asked = messages[0].content
        both = calls("research", {"topic": f"{asked}/a"}, {"topic": f"{asked}/b"})
        return both if len(messages) == 1 else f"done {asked}"

    stack = [counting("inner", Counter(), asynchronous=True)]
    researcher = create_agent(script(echo), middleware=stack, name="researcher")

    @tool
    async def research(topic: str) -> str:
        """Ask the researcher."""
        await asyncio.sleep(random.Random(topic).random() / 100)
        return (await researcher.ainvoke(ask(topic)))["messages"][-1].text

    @wrap_tool_call
    async def around(request, handler):
        return await handler(request)

    agent = create_agent(script(delegate), [research], middleware=[around])

    async def main():
        await asyncio.gather(*(agent.ainvoke(ask(f"q{n}")) for n in range(20)))

    asyncio.run(main())
    assert sorted(run.answer.text for run in taped.runs) == sorted(f"done q{n}" for n in range(20))
    for run in taped.runs:
        tools = [span for span in run.spans if span.kind == "tool"]
        asked = run.input.messages[0].text
        assert sorted(s.input["args"]["topic"] for s in tools) == [f"{asked}/a", f"{asked}/b"]
        for span in tools:
            assert span.parent.input["args"] == span.input["args"]
            [call] = [each for each in span.walk() if each.kind == "model"]
            assert call.agent.name == "researcher"
            assert call.input.messages[0].text == span.input["args"]["topic"]
