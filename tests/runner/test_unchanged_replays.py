"""An unchanged stack replays identically, and nothing real is called."""

import asyncio
import datetime as dt
import enum
import operator
import random
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, NotRequired

import openai as sdk
import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents import middleware as lc
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain.tools import ToolRuntime
from langchain_core.decisions import BaseDecisionModel, ClassifierResponse
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from tests.support import script
from tests.support.openai_server import Fails, calls
from tests.support.script import ask

ONE = {"configurable": {"thread_id": "1"}}


class Verdict(BaseModel):
    fine: bool


class Role(enum.Enum):
    MANAGER = "manager"


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role = Role.MANAGER


class Counted(lc.AgentState):
    total: NotRequired[Annotated[int, operator.add]]


def test_retries_fallback_summary_structure_parallel_tools_and_approval_repeat(
    bench, openai, act, marks
):
    large, small = openai.model("large"), openai.model("small")
    stack = [
        lc.SummarizationMiddleware(small, trigger=("messages", 6), keep=("messages", 1)),
        lc.ModelFallbackMiddleware(small),
        lc.ModelRetryMiddleware(max_retries=1, initial_delay=0, on_failure="error"),
        lc.HumanInTheLoopMiddleware({"act": True}),
    ]
    bench.agent(large, [act], stack, response_format=ToolStrategy(Verdict))
    together = calls("act", *({"action": letter} for letter in "abcd"))
    openai.script(Fails(429), Fails(429), together, "Summary.", calls("Verdict", {"fine": True}))
    original = bench.resume(bench.send("Do four things."), "approve")
    assert original.statuses == ["waiting", "completed"]

    replay = bench.replay(original)

    replay.assert_identical()
    assert replay.statuses == original.statuses
    assert len(replay.calls) == 9
    assert replay.recordings[-1].state_after["structured_response"].fields == {"fine": True}
    assert len(openai.requests) == 5
    assert sorted(marks.all()) == list("abcd")


@pytest.mark.parametrize("asynchronous", [False, True])
def test_back_off_is_not_waited_for(bench, openai, asynchronous):
    def retrying(delay):
        retry = lc.ModelRetryMiddleware(initial_delay=delay, max_delay=delay)
        bench.agent(openai.model(), middleware=[retry])

    def program(agent):
        return asyncio.run(agent.ainvoke(ask("Hi"))) if asynchronous else agent.invoke(ask("Hi"))

    openai.script(Fails(429), "Done.")
    retrying(0)
    original = bench.outside(program)
    retrying(10**6)  # Were it waited for, the run would meet its time limit.
    bench.replay(original).assert_identical()


def test_errors_come_back_with_their_class_text_and_status(bench, openai, marks):
    @lc.wrap_model_call
    def watch(request, handler):
        try:
            return handler(request)
        except sdk.RateLimitError as error:
            marks.add((type(error), error.status_code, error.response.status_code, str(error)))
            raise

    bench.agent(openai.model(), middleware=[watch])
    openai.script(Fails(429, "Slow down."))
    replay = bench.replay(bench.send("Hi"))
    assert replay.statuses == ["failed"]
    first, second = marks.all()
    assert first == second


def test_a_model_that_a_hook_streams_and_a_tool_that_it_invokes_are_on_the_tape(
    bench, openai, act, marks
):
    @lc.before_model
    def screen(state, runtime):
        verdict = "".join(chunk.text for chunk in openai.model("guard").stream("Is it fine?"))
        return {"messages": [("user", f"{verdict} {act.invoke({'action': 'check'})}")]}

    bench.agent(openai.model(), middleware=[screen])
    openai.script("It is fine.", "Done.")
    replay = bench.replay(bench.send("Hi"))
    replay.assert_identical()
    assert replay.sent() == ["Hi", "It is fine. Did check."]
    assert (len(openai.requests), marks.all()) == (2, ["check"])


def test_structured_answers_to_hooks_and_to_the_agent_are_parsed_again(bench, openai, act):
    @lc.before_model
    def screen(state, runtime):
        verdict = openai.model("guard").with_structured_output(Verdict).invoke("Is it fine?")
        return {"messages": [("user", f"{isinstance(verdict, Verdict)} {verdict.fine}")]}

    stack = [screen, lc.LLMToolSelectorMiddleware(model=openai.model("small"))]
    bench.agent(openai.model(), [act], stack, response_format=ProviderStrategy(Verdict))
    openai.script('{"fine": true}', '{"tools": ["act"]}', '{"fine": false}')
    replay = bench.replay(bench.send("Hi"))
    replay.assert_identical()
    assert (replay.sent(), replay.statuses) == (["Hi", "True True"], ["completed"])
    assert replay.recordings[0].state_after["structured_response"].fields == {"fine": False}


@pytest.mark.filterwarnings("ignore:.*is in beta")
def test_a_decision_model_s_verdict_is_on_the_tape(bench, openai, act, marks):
    class Judge(BaseDecisionModel):
        model: str = "judge"
        _provider = property(lambda self: "scripted")

        def _classify(self, state, questions):
            marks.add("judged")
            answers = {name: {"type": "noul", "noul": 0.9} for name in questions}
            return ClassifierResponse(model=self.model, answers=answers)

    bench.agent(openai.model(), [act], [lc.AutoModeMiddleware(tools=["act"], classifier=Judge())])
    openai.script(calls("act", {"action": "a"}), "Done.")
    replay = bench.replay(bench.send("Go"))
    replay.assert_identical()
    assert (replay.statuses, marks.all()) == (["completed"], ["judged"])


def test_a_hook_that_needs_an_unrecorded_object_is_told_so(bench):
    @lc.before_model
    def locking(state, runtime):
        runtime.context["lock"].locked()

    bench.agent(script.script(), middleware=[locking])
    original = bench.outside(lambda it: it.invoke(ask("Hi"), context={"lock": threading.Lock()}))
    [replay] = bench.replay(original).recordings
    assert "not recorded" in replay.contents.snapshot(replay.end.error.detail)["message"]


def test_a_tool_that_returns_a_command_writes_the_same_state(bench):
    @tool
    def add(amount: int, runtime: ToolRuntime) -> Command:
        """Add to the total."""
        reply = ToolMessage("Added.", tool_call_id=runtime.tool_call_id)
        return Command(update={"total": amount, "messages": [reply]})

    model = script.script(script.calls("add", {"amount": 2}, {"amount": 3}), "Done.")
    bench.agent(model, [add], state_schema=Counted)
    original = bench.send("One", "Two")
    for from_run in (1, 2):
        replay = bench.replay(original, from_run=from_run)
        replay.assert_identical()
        assert replay.recordings[-1].state_after["total"] == 10


def test_a_tool_that_pauses_twice_pauses_twice_again(bench, openai, marks):
    @tool
    def survey() -> str:
        """Ask two questions."""
        answers = interrupt("Who?"), interrupt("Where?")
        marks.add("ran")
        return " in ".join(answers)

    bench.agent(openai.model(), [survey])
    openai.script(calls("survey", {}), "Done.")
    original = bench.resume(bench.resume(bench.send("Ask me."), "Ann"), "Oslo")
    replay = bench.replay(original)
    replay.assert_identical()
    assert replay.statuses == ["waiting", "waiting", "completed"]
    assert (replay.sent()[-1], marks.all()) == ("Ann in Oslo", ["ran"])


def test_separate_decisions_go_to_the_calls_that_they_were_made_for(bench, openai, act, marks):
    review = lc.HumanInTheLoopMiddleware({"act": True}, interrupt_mode="per_call")
    bench.agent(openai.model(), [act], [review])
    openai.script(calls("act", {"action": "a"}, {"action": "b"}), "Done.")
    original = bench.resume(bench.send("Go"), ["reject", "approve"])
    bench.replay(original).assert_identical()
    assert marks.all() == ["b"]


def test_a_deep_agent_replays_its_files_and_sub_agent(bench, openai):
    bench.register(lambda: create_deep_agent(openai.model(), name="agent"))
    openai.script(
        calls("write_file", {"file_path": "/plan.md", "content": "Step one."}),
        calls("task", {"description": "Check the plan.", "subagent_type": "general-purpose"}),
        "It is sound.",
        "Done.",
        calls("read_file", {"file_path": "/plan.md"}),
        "Read.",
    )
    original = bench.send("Plan.", "Read it.")
    assert "Step one." in original.sent()[-1]
    for from_run in (1, 2):
        replay = bench.replay(original, from_run=from_run)
        replay.assert_identical()
        assert list(replay.recordings[-1].state_after["files"]) == ["/plan.md"]
    assert len(openai.requests) == 6


def test_the_context_comes_back_as_its_own_classes(bench):
    @lc.dynamic_prompt
    def prompt(request):
        caller = request.runtime.context
        return f"{caller.name} {caller.role is Role.MANAGER} {isinstance(caller, Caller)}"

    bench.agent(script.script(), middleware=[prompt], context_schema=Caller)
    replay = bench.replay(bench.outside(lambda it: it.invoke(ask("Hi"), context=Caller("Ann"))))
    replay.assert_identical()
    assert replay.calls[0].input["system"].text == "Ann True True"


def test_odd_values_are_the_same_on_replay(bench, marks):
    odd = ["\0", "\ud800", float("nan"), 2**64 + 1, b"\xff", dt.date(2020, 1, 2), {(1, 2): {3}}]

    class Odd(lc.AgentState):
        odd: NotRequired[list]

    @lc.before_model(state_schema=Odd)
    def watch(state, runtime):
        marks.add(ascii(state["odd"]))

    bench.agent(script.script("\0\ud800"), middleware=[watch])
    bench.replay(
        bench.outside(lambda it: it.invoke(ask("\ud800") | {"odd": odd}))
    ).assert_identical()
    assert marks.all() == [ascii(odd)] * 2


def test_each_run_starts_from_the_state_that_it_really_found(bench):
    def program(agent):
        agent.invoke(ask("One"), ONE)
        agent.update_state(ONE, {"messages": [("user", "Slipped in")]}, as_node="model")
        agent.invoke(ask("Two"), ONE)
        agent.checkpointer.delete_thread("1")  # As after a restart.
        agent.invoke(ask("Three"), ONE)

    bench.agent(script.script(), checkpointer=InMemorySaver())
    replay = bench.replay(bench.outside(program))
    replay.assert_identical()
    assert [len(replay.sent(call)) for call in range(3)] == [1, 4, 1]


def test_a_breakpoint_and_a_second_try_after_an_error_are_replayed(bench, openai, act):
    def program(agent):
        with suppress(sdk.InternalServerError):
            agent.invoke(ask("Go"), ONE)
        agent.invoke(None, ONE)
        agent.invoke(None, ONE)

    bench.agent(openai.model(), [act], checkpointer=InMemorySaver(), interrupt_before=["tools"])
    openai.script(Fails(), calls("act", {"action": "a"}), "Done.")
    replay = bench.replay(bench.outside(program))
    replay.assert_identical()
    assert replay.statuses == ["failed", "waiting", "completed"]


def test_a_run_that_met_its_recursion_limit_meets_it_again(bench):
    @lc.after_model(can_jump_to=["model"])
    def again(state, runtime):
        return {"jump_to": "model"}

    def program(agent):
        with suppress(GraphRecursionError):
            agent.invoke(ask("Hi"), {"recursion_limit": 7})

    bench.agent(script.script(), middleware=[again])
    bench.replay(bench.outside(program)).assert_identical()


def test_middleware_keeps_as_much_between_runs_as_it_did_in_the_original(bench):
    class Counting(lc.AgentMiddleware):
        calls = 0

        def wrap_model_call(self, request, handler):
            self.calls += 1
            return handler(request.override(system_prompt=f"Call {self.calls}"))

    def factory():
        stack, saver = [Counting()], InMemorySaver()
        return create_agent(script.script(), middleware=stack, checkpointer=saver, name="agent")

    bench.register(factory)
    bench.replay(bench.send("One", "Two")).assert_identical()
    outside = bench.outside(lambda it: [it.invoke(ask(text), ONE) for text in ("One", "Two")])
    bench.replay(outside).assert_identical()


@pytest.mark.parametrize("seed", range(4))
def test_any_stack_of_built_ins_replays_identically(bench, openai, act, seed):
    chance = random.Random(seed)

    def reply(body):
        if chance.random() < 0.2:
            return Fails(429)
        actions = [{"action": chance.choice("ab")} for _ in range(chance.randint(1, 3))]
        return (
            calls("act", *actions) if "tools" in body and chance.random() < 0.5 else "a@b.example"
        )

    small = openai.model("small")
    stack = [
        lc.PIIMiddleware("email", apply_to_output=True),
        lc.ModelRetryMiddleware(initial_delay=0),
        lc.ModelFallbackMiddleware(small),
        lc.ModelCallLimitMiddleware(run_limit=3),
        lc.ToolCallLimitMiddleware(thread_limit=4),
        lc.ContextEditingMiddleware(edits=[lc.ClearToolUsesEdit(trigger=10, keep=1)]),
        lc.TodoListMiddleware(),
    ]
    bench.agent(openai.model(), [act], chance.sample(stack, 5))
    openai.script(reply)
    bench.replay(bench.send("One, c@d.example", "Two", "Three")).assert_identical()


def _edits_the_call(agent):
    reply = agent.invoke(ask("Go"), ONE, interrupt_before=["tools"])["messages"][-1]
    reply.tool_calls[0]["args"]["action"] = "b"
    agent.update_state(ONE, {"messages": [reply]})
    agent.invoke(None, ONE)


def _answers_for_the_tool(agent):
    reply = agent.invoke(ask("Go"), ONE, interrupt_before=["tools"])["messages"][-1]
    result = ToolMessage("By hand.", tool_call_id=reply.tool_calls[0]["id"])
    agent.update_state(ONE, {"messages": [result]}, as_node="tools")
    agent.invoke(None, ONE)


def _goes_back(agent):
    agent.invoke(ask("Go"), ONE)
    agent.invoke(ask("And?"), ONE)
    earlier = next(each for each in agent.get_state_history(ONE) if each.next == ("tools",))
    agent.invoke(None, earlier.config)


def _resumes_nothing(agent):
    agent.invoke(ask("Go"), ONE)
    agent.invoke(None, ONE)


@pytest.mark.parametrize(
    "steer", [_edits_the_call, _answers_for_the_tool, _goes_back, _resumes_nothing]
)
def test_a_resumed_run_starts_where_the_program_put_it(bench, openai, act, steer):
    def program(agent):
        steer(agent)
        agent.invoke(ask("Thanks"), ONE)

    limit = lc.ModelCallLimitMiddleware(thread_limit=9)
    bench.agent(openai.model(), [act], [limit], checkpointer=InMemorySaver())
    openai.script(calls("act", {"action": "a"}), "Done.")
    original = bench.outside(program)
    replay = bench.replay(original)
    replay.assert_identical()
    assert replay.statuses == original.statuses


def test_a_state_edited_while_an_approval_waits_is_replayed(bench, openai, act):
    def program(agent):
        asked = agent.invoke(ask("Go"), ONE)["messages"][0]
        agent.update_state(ONE, {"messages": [asked.model_copy(update={"content": "Go on"})]})
        agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), ONE)

    approval = lc.HumanInTheLoopMiddleware({"act": True})
    bench.agent(openai.model(), [act], [approval], checkpointer=InMemorySaver())
    openai.script(calls("act", {"action": "a"}), "Done.")
    replay = bench.replay(bench.outside(program))
    replay.assert_identical()
    assert replay.sent()[0] == "Go on"


def test_a_change_in_place_before_a_pause_is_not_taken_for_an_edit(bench, openai, act):
    @lc.wrap_tool_call
    def careless(request, handler):
        request.state["messages"][0].content += "!"
        if request.tool_call["args"]["action"] != "a":
            interrupt(request.tool_call["args"])
        return handler(request)

    def program(agent):
        for pause in agent.invoke(ask("Go"), ONE, durability="sync")["__interrupt__"]:
            agent.invoke(Command(resume={pause.id: "yes"}), ONE, durability="sync")

    bench.agent(openai.model(), [act], [careless], checkpointer=InMemorySaver())
    openai.script(calls("act", {"action": "a"}, {"action": "b"}, {"action": "c"}), "Done.")
    replay = bench.replay(bench.outside(program))
    assert [call.kind for call in replay.calls] == ["model", "tool", "tool", "tool", "model"]
