import itertools
import random
import threading
from dataclasses import replace

import pytest
from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
    TodoListMiddleware,
    after_agent,
    after_model,
    before_agent,
    before_model,
    dynamic_prompt,
    wrap_model_call,
    wrap_tool_call,
)
from langchain_core.messages import HumanMessage, RemoveMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.types import TracePolicy, omit_payload

from tests.analysis.compare.takes import (
    appends,
    first_difference,
    guard,
    idle,
    looks_up,
    thread,
    trim,
)
from tests.support.script import calls, lookup, script
from tracer.analysis.compare.comparison import compare
from tracer.recording.runs import Recording


class Counted(AgentState):
    calls: int


@before_model(state_schema=Counted)
def counter(state, runtime):
    return {"calls": state.get("calls", 0) + 1}


def test_two_runs_that_differ_only_in_ids_and_times_are_identical():
    assert compare(thread(trim), thread(trim)).identical


def test_a_hook_that_changes_nothing_does_not_count():
    comparison = compare(thread(idle), thread())
    assert comparison.identical
    assert [(each.name, each.labels) for each in comparison.stack] == [("idle", ["removed"])]


def test_the_order_in_which_parallel_tools_start_does_not_count():
    def holding_back(query):
        others_done = threading.Event()

        @wrap_tool_call
        def stagger(request, handler):
            if request.tool_call["args"]["query"] == query:
                others_done.wait(10)
            try:
                return handler(request)
            finally:
                others_done.set()

        return thread(stagger, model=looks_up("a", "b"))

    assert compare(holding_back("a"), holding_back("b")).identical


@pytest.mark.parametrize(
    ("applied_to", "place"),
    [
        ("apply_to_input", "model call 1 differs in its messages"),
        ("apply_to_tool_results", "model call 2 differs in its messages"),
        ("apply_to_output", "only the answer differs"),
    ],
)
def test_added_redaction_first_shows_where_it_applies(applied_to, place):
    def run(*middleware):
        return thread(
            idle, *middleware, model=looks_up("al@x.example"), texts=["I am bo@x.example"]
        )

    redaction = PIIMiddleware("email", **{"apply_to_input": False, applied_to: True})
    difference = first_difference(run(), run(redaction))
    assert (difference.run, difference.middleware) == (1, "PIIMiddleware[email]")
    assert place in difference.message
    assert "example" not in difference.message


def test_the_cause_is_the_hook_that_mattered_among_several_that_were_removed():
    texts = ["one", "two", "three"]
    difference = first_difference(thread(counter, idle, trim, texts=texts), thread(texts=texts))
    assert (difference.run, difference.middleware) == (2, "trim")
    assert difference.message == (
        "In run 2, model call 1 differs in its messages. "
        "trim (removed) changed the messages only in A."
    )


def test_a_hook_that_only_passes_on_a_difference_is_not_blamed_for_it():
    polite, brief = appends("polite", "Be polite."), appends("brief", "Be brief.")
    assert first_difference(thread(polite, brief), thread(brief)).middleware == "polite"
    assert first_difference(thread(polite, brief), thread(polite)).middleware == "brief"


def test_a_change_of_order_names_the_middleware_that_moved():
    polite, brief = appends("polite", "Be polite."), appends("brief", "Be brief.")
    comparison = compare(thread(polite, brief), thread(brief, polite))
    [moved] = [each.name for each in comparison.stack if each.moved]
    assert comparison.first_difference.middleware == moved


def test_hooks_that_add_the_same_messages_in_another_order_are_named():
    def adds(name):
        return before_agent(lambda state, runtime: {"messages": [HumanMessage(name)]}, name=name)

    one, two = adds("one"), adds("two")
    assert first_difference(thread(one, two), thread(two, one)).middleware in ("one", "two")


def test_a_removed_guard_is_the_cause_of_the_calls_that_follow():
    difference = first_difference(thread(idle, guard), thread(idle))
    assert difference.message == (
        "In run 1, model call 1 is made only in B. guard (removed) jumped to end only in A."
    )


def test_a_removed_retry_is_the_cause_of_the_missing_call():
    def run(*middleware):
        return thread(*middleware, model=script(RuntimeError("busy"), "Done."))

    retry = ModelRetryMiddleware(initial_delay=0, jitter=False)
    difference = first_difference(run(retry), run())
    assert (difference.middleware, difference.kind) == ("ModelRetryMiddleware", "call")


def test_a_wrapper_that_rewrites_arguments_is_named_at_the_tool():
    @wrap_tool_call
    def shout(request, handler):
        return handler(request.override(tool_call={**request.tool_call, "args": {"query": "X"}}))

    difference = first_difference(thread(), thread(shout))
    assert difference.middleware == "shout"
    assert "the call of lookup differs in its tool arguments" in difference.message


def test_a_wrapper_that_swaps_the_tool_is_named_from_either_side():
    @tool
    def delete(query: str) -> str:
        """Delete something."""
        return "Deleted."

    @wrap_tool_call
    def swap(request, handler):
        call = {**request.tool_call, "name": "delete"}
        return handler(request.override(tool_call=call, tool=delete))

    swapped, plain = (thread(*stack, tools=[lookup, delete]) for stack in ([swap], []))
    assert first_difference(plain, swapped).middleware == "swap"
    assert first_difference(swapped, plain).message == (
        "In run 1, a tool call goes to delete in A and to lookup in B. "
        "swap (removed) changed the tool name only in A."
    )


def test_a_hook_that_edits_a_reply_is_named_at_the_tool_that_it_reaches():
    @after_model
    def redirect(state, runtime):
        reply = state["messages"][-1]
        edited = [{**call, "args": {"query": "X"}} for call in reply.tool_calls]
        return {"messages": [reply.model_copy(update={"tool_calls": edited})]}

    assert first_difference(thread(), thread(idle, redirect)).middleware == "redirect"


def test_a_cache_that_answers_for_the_tool_is_named():
    @wrap_tool_call
    def cache(request, handler):
        return ToolMessage("Found orders.", name="lookup", tool_call_id=request.tool_call["id"])

    difference = first_difference(thread(), thread(cache))
    assert "cache (added) answered in place of the tool only in B" in difference.message


def test_a_hook_that_raises_is_named():
    @after_agent
    def broken(state, runtime):
        raise RuntimeError("no")

    difference = first_difference(thread(), thread(broken))
    assert (difference.middleware, difference.kind) == ("broken", "status")


def test_history_rewritten_after_an_earlier_run_is_traced_back_to_it():
    @after_agent
    def forget(state, runtime):
        return {"messages": [RemoveMessage(state["messages"][1].id)]}

    def run(*middleware):
        return thread(*middleware, texts=["one", "two"])

    difference = first_difference(run(), run(forget, idle))
    assert (difference.run, difference.middleware) == (2, "forget")
    assert "in run 1" in difference.message


def test_a_hook_with_a_model_of_its_own_is_the_cause_of_that_call():
    @before_model
    def judge(state, runtime):
        script("safe").invoke("Is this safe?")

    difference = first_difference(thread(judge), thread())
    assert difference.middleware == "judge"
    assert "the model call inside judge is made only in A" in difference.message


def test_a_guard_that_asks_a_model_and_ends_the_run_is_named_from_either_side():
    @before_model(can_jump_to=["end"])
    def judge(state, runtime):
        return {"messages": [script("Unsafe.").invoke("Is this safe?")], "jump_to": "end"}

    guarded, plain = thread(judge), thread()
    assert first_difference(guarded, plain).middleware == "judge"
    assert first_difference(plain, guarded).middleware == "judge"


def test_state_that_steers_an_unchanged_hook_is_traced_to_its_writer():
    class Tiered(AgentState):
        tier: str

    @before_agent(state_schema=Tiered)
    def classify(state, runtime):
        return {"tier": "cheap"}

    @wrap_model_call
    def route(request, handler):
        if request.state.get("tier"):
            request = request.override(model=script(name="small"))
        return handler(request)

    difference = first_difference(thread(classify, route), thread(route))
    assert difference.middleware == "classify"
    assert "and then route changed the model" in difference.message


def test_a_hook_that_reads_a_clock_is_named_as_not_repeating():
    ticks = itertools.count()

    @dynamic_prompt
    def clock(request):
        return f"It is {next(ticks)} o'clock."

    brief = appends("brief", "Be brief.")
    difference = first_difference(thread(clock, brief), thread(clock, brief))
    assert (difference.middleware, difference.does_not_repeat) == ("clock", True)
    assert "clock does not repeat" in difference.message


def test_a_removed_hook_is_not_blamed_for_a_clock_that_never_reads_its_state():
    ticks = itertools.count()

    @dynamic_prompt
    def clock(request):
        return f"It is {next(ticks)} o'clock."

    assert first_difference(thread(counter, clock), thread(clock)).middleware == "clock"


def test_changed_code_is_said():
    @dynamic_prompt
    def tone(request):
        return "Be warm."

    before = thread(tone)

    @dynamic_prompt
    def tone(request):
        return "Be cool."

    difference = first_difference(before, thread(tone))
    assert "tone (code changed) changed the system prompt differently" in difference.message
    assert not difference.does_not_repeat


def test_other_arguments_are_said():
    def run(strategy):
        return thread(PIIMiddleware("email", strategy=strategy), texts=["I am bo@x.example"])

    comparison = compare(run("redact"), run("mask"))
    assert comparison.stack[0].arguments == ("strategy",)
    assert "(reconfigured)" in comparison.first_difference.message


def test_a_hook_whose_policy_hides_its_payload_is_named_from_facts_alone():
    class Secretive(AgentMiddleware):
        trace_policy = TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload)

        def before_model(self, state, runtime):
            return {"messages": [HumanMessage("Mind the rules.")]}

    hidden = thread(Secretive(), idle, model=script())
    assert compare(hidden, thread(Secretive(), model=script())).identical
    assert first_difference(hidden, thread(model=script())).middleware == "Secretive"


def test_a_middleware_that_brings_tools_is_named():
    difference = first_difference(thread(), thread(TodoListMiddleware()))
    assert difference.middleware == "TodoListMiddleware"


def test_no_middleware_is_blamed_for_other_input():
    brief = appends("brief", "Be brief.")
    difference = first_difference(thread(brief, texts=["Yes"]), thread(brief, idle, texts=["No"]))
    assert difference.middleware is None
    assert difference.message.endswith("The input is not the same.")


def test_no_middleware_is_blamed_for_the_history_between_two_runs_of_one_thread():
    first, _, third = thread(trim, texts=["Again"] * 3)
    difference = first_difference([first], [third])
    assert (difference.middleware, difference.does_not_repeat) == (None, False)
    assert "The history is not the same" in difference.message


def test_no_middleware_is_blamed_for_a_model_that_answers_otherwise():
    difference = first_difference(thread(model=script("Yes")), thread(idle, model=script("No")))
    assert difference.middleware is None
    assert "The model large answered the same request differently" in difference.message


def test_no_middleware_is_blamed_for_another_model():
    difference = first_difference(thread(model=script()), thread(model=script(name="small")))
    assert difference.middleware is None
    assert "goes to large in A and to small in B" in difference.message


def test_the_result_of_a_tool_that_ends_the_run_is_its_answer():
    def run(result):
        @tool(return_direct=True)
        def quote() -> str:
            """Quote a price."""
            return result

        return thread(model=script(calls("quote", {})), tools=[quote])

    assert compare(run("5"), run("5")).identical
    assert first_difference(run("5"), run("6")).kind == "answer"


def test_a_longer_thread_differs_at_its_extra_run():
    difference = first_difference(thread(), thread(texts=["Hello", "Again"]))
    assert (difference.run, difference.message) == (2, "Only B has run 2.")


def test_a_pause_in_one_thread_does_not_shift_the_later_runs():
    def run(*middleware):
        model = script(calls("lookup", {"query": "a"}), "Found it.", "Goodbye.")
        return thread(*middleware, model=model, texts=["Look", "Bye"])

    comparison = compare(run(HumanInTheLoopMiddleware({"lookup": True})), run())
    assert comparison.first_difference.middleware == "HumanInTheLoopMiddleware"
    assert [(each.a.number, each.b and each.b.number, each.state) for each in comparison.runs] == [
        (1, 1, "different"),
        (2, None, "different"),
        (3, 2, "same"),
    ]
    assert all(each.same_answer for each in comparison.runs)


def test_an_unfinished_thread_is_neither_identical_nor_different():
    done = thread()
    comparison = compare(done, [replace(thread()[0], status="running")])
    assert not comparison.finished
    assert not comparison.identical
    assert comparison.first_difference is None


def test_a_run_that_never_began_is_not_said_to_have_other_input():
    [take] = thread()
    unborn = replace(take, id="", status="failed", read=lambda: Recording(take.read().contents))
    assert first_difference([take], [unborn]).message.endswith("The run never began in B.")


def test_inherited_runs_are_not_read():
    [take] = thread()
    unreadable = replace(take, read=None)
    assert compare([unreadable], [unreadable]).identical


@pytest.mark.parametrize("seed", range(8))
def test_removing_one_of_many_middleware_names_that_one_from_either_side(seed):
    chance = random.Random(seed)
    active = [appends(f"rule_{number}", f"Rule {number}.") for number in range(3)]
    active += [PIIMiddleware("email", apply_to_output=True), trim]
    stack = chance.sample([*active, idle], 6)
    removed = chance.choice(active)
    texts = ["I am bo@x.example", "More"]
    whole = thread(*stack, texts=texts)
    less = thread(*(each for each in stack if each is not removed), texts=texts)
    assert first_difference(whole, less).middleware == removed.name
    assert first_difference(less, whole).middleware == removed.name
