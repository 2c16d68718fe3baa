import pytest
from langchain.agents.middleware import (
    AgentMiddleware,
    ExtendedModelResponse,
    after_agent,
    after_model,
    before_model,
    hook_config,
    wrap_model_call,
    wrap_tool_call,
)
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.errors import GraphRecursionError
from langgraph.types import Command

from tests.support.played import findings, only, play, spans
from tests.support.script import calls
from tracer.analysis.outcome import outcome


def jumper(target, declared=None, hook=before_model):
    @hook(can_jump_to=declared, name="limit")
    def jump(state, runtime):
        return {"jump_to": target}

    return jump


class Counter(AgentMiddleware):
    def before_model(self, state, runtime):
        return {"jump_to": "end"} if len(state["messages"]) > 2 else None


class DeclaredCounter(Counter):
    @hook_config(can_jump_to=["end"])
    def before_model(self, state, runtime):
        return super().before_model(state, runtime)


def two_rounds():
    return calls("lookup", {"query": "a"}), calls("lookup", {"query": "b"}), "Done."


def test_a_jump_without_can_jump_to_names_who_asked_why_and_the_decorator():
    runs = play([Counter()], *two_rounds())
    finding = only(runs, "jump_ignored")
    assert finding.middleware == ("Counter",)
    assert 'Counter.before_model asked to jump to "end" twice' in finding.message
    assert "can_jump_to" in finding.message
    assert '@hook_config(can_jump_to=["end"])' in finding.fix
    assert finding.spans == tuple(span.id for span in spans(runs[0], "Counter")[1:])


def test_the_declared_jump_raises_nothing():
    assert findings(play([DeclaredCounter()], *two_rounds())) == []


def test_a_decorated_function_is_told_its_own_decorator():
    @before_model
    def stop(state, runtime):
        return {"jump_to": "end"}

    assert '@before_model(can_jump_to=["end"])' in only(play([stop]), "jump_ignored").fix


def test_a_jump_to_tools_with_nothing_pending():
    assert (
        "no tool call was pending"
        in only(play([jumper("tools", ["tools"])]), "jump_ignored").message
    )


def test_an_undeclared_target_that_crashes_the_router():
    runs = play([jumper("end", ["model"])], fails=KeyError)
    finding = only(runs, "jump_ignored")
    assert "the run failed" in finding.message
    assert '["model", "end"]' in finding.fix


def test_a_target_that_does_not_exist():
    assert "no such target" in only(play([jumper("END", ["end"])]), "jump_ignored").message


def test_a_command_goto_does_not_stop_the_model():
    @before_model
    def leave(state, runtime):
        return Command(goto="__end__")

    assert "Command(goto" in only(play([leave]), "jump_ignored").message


def test_a_jump_from_a_wrap_hook_is_reported_only_where_it_is_lost():
    @wrap_model_call
    def stop(request, handler):
        return ExtendedModelResponse(handler(request), Command(update={"jump_to": "end"}))

    idle = [after_model(lambda state, runtime: None, name=name) for name in "ab"]
    assert "wrap hook" in only(play([stop, *idle], *two_rounds()), "jump_ignored").message
    runs = play([stop], *two_rounds())
    assert (spans(runs[0], kind="tool"), findings(runs)) == ([], [])
    assert outcome(runs[0]).sentence == "Stopped by stop"


def test_a_jump_from_a_tool_wrapper_is_lost():
    @wrap_tool_call
    def stop(request, handler):
        return Command(update={"jump_to": "end", "messages": [handler(request)]})

    assert only(play([stop], *two_rounds()), "jump_ignored").middleware == ("stop",)


def test_an_undeclared_jump_that_langchain_honours_raises_nothing():
    runs = play([jumper("end", hook=after_model)], calls("lookup", {"query": "a"}))
    assert spans(runs[0], kind="tool") == []
    assert findings(runs) == []


def critic(rounds):
    @after_model(can_jump_to=["model"])
    def critic(state, runtime):
        if sum(each.type == "ai" for each in state["messages"]) <= rounds:
            return {"messages": [HumanMessage("Try again.")], "jump_to": "model"}

    return critic


def test_a_hook_that_keeps_jumping_to_the_model():
    finding = only(play([critic(7)]), "jump_loop")
    assert finding.middleware == ("critic",)
    assert "7 times" in finding.message


@pytest.mark.parametrize("steps", [6, 20])
def test_a_loop_that_only_the_recursion_limit_ends(steps):
    only(play([critic(99)], steps=steps, fails=GraphRecursionError), "jump_loop")


def test_an_after_agent_hook_that_jumps_to_the_end_runs_itself_again():
    runs = play([jumper("end", ["end"], after_agent)], steps=12, fails=GraphRecursionError)
    assert "after_agent" in only(runs, "jump_loop").message


@pytest.mark.parametrize("rounds", [1, 3])
def test_a_bounded_second_try_is_no_loop(rounds):
    assert findings(play([critic(rounds)])) == []


def test_occasional_jumps_in_a_long_run_are_no_loop():
    @after_model(can_jump_to=["model"])
    def nudge(state, runtime):
        if state["messages"][-1].text == "Hm.":
            return {"messages": [HumanMessage("Go on.")], "jump_to": "model"}

    stretch = [[*(calls("lookup", {"query": "a"}) for _ in range(3)), "Hm."] for _ in range(4)]
    replies = [reply for part in stretch for reply in part]
    assert findings(play([nudge], *replies, AIMessage("Done."))) == []


def test_an_undeclared_jump_to_where_the_graph_goes_anyway_is_not_taken():
    [run] = play([jumper("model")])
    assert [step.jump for step in run.steps if step.jump] == []
    assert "can_jump_to" in only([run], "jump_ignored").message


def test_a_wrapper_that_hands_on_an_inner_jump_is_not_blamed_for_it():
    @wrap_model_call
    def outer(request, handler):
        return handler(request)

    @wrap_model_call
    def inner(request, handler):
        return ExtendedModelResponse(handler(request), Command(update={"jump_to": "end"}))

    [run] = play([outer, inner])
    assert [span.name for span in run.spans if span.jump_requested] == ["inner"]
