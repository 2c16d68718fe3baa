from langchain.agents.middleware import (
    AgentState,
    ExtendedModelResponse,
    ModelResponse,
    PIIMiddleware,
    TracePolicy,
    after_model,
    before_model,
    configure_trace_policy,
    dynamic_prompt,
    omit_payload,
    wrap_model_call,
    wrap_tool_call,
)
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command

from tests.support.played import play, retry, spans
from tests.support.script import calls, script
from tracer.analysis.changes import changed, changes_of, chips
from tracer.analysis.ghosts import skipped

CLEAR = RemoveMessage(REMOVE_ALL_MESSAGES)


class Counted(AgentState):
    calls: int


def node(update, hook=before_model, name="hook", **options):
    return hook(name=name, **options)(lambda state, runtime: update(state["messages"]))


def last(stack, *replies, **options):
    return spans(play(stack, *replies, **options)[-1], stack[0].name)[-1]


def titles(span):
    return [change.title for change in changes_of(span)]


def test_returning_nothing_or_identical_messages_is_no_change():
    for update in (
        lambda ms: None,
        lambda ms: {"messages": [each.model_copy() for each in ms]},
        lambda ms: {"messages": [CLEAR, *(type(each)(each.content) for each in ms)]},
    ):
        span = last([node(update)], turns=["One", "Two"])
        assert (changed(span), chips(span)) == (False, [])


def test_a_reply_rebuilt_without_what_langchain_stamped_on_it_is_no_change():
    rebuild = node(lambda ms: {"messages": [AIMessage(ms[-1].text, id=ms[-1].id)]}, after_model)
    assert not changed(
        last([rebuild], AIMessage("Hi", additional_kwargs={"refusal": None}), name="a")
    )
    assert changed(last([rebuild], AIMessage("Hi", additional_kwargs={"reasoning": "So"})))


def test_a_redactor_that_found_nothing_changed_nothing_in_a_named_agent_either():
    [run] = play([PIIMiddleware("email")], name="support")
    assert [span for span in run.spans if changed(span) or chips(span)] == []


def test_one_changed_word_is_shown():
    fix = node(lambda ms: {"messages": [HumanMessage("Where is my parcel?", id=ms[-1].id)]})
    span = last([fix], turns=["Where is my parcle?"])
    [change] = changes_of(span)
    assert change.title == "Edited user message 1"
    assert [piece for piece in change.pieces if piece.op != "equal"] == [
        ("delete", "parcle"),
        ("insert", "parcel"),
    ]
    assert chips(span) == ["1 message edited"]


def test_a_summary_is_removals_and_an_addition():
    summarise = node(
        lambda ms: {"messages": [CLEAR, HumanMessage("So far: hi"), ms[-1]] if len(ms) > 2 else []}
    )
    span = last([summarise], turns=["One", "Two"])
    assert titles(span) == [
        "Removed user message 1",
        "Removed AI message 2",
        "Added user message 1",
    ]
    assert chips(span) == ["−2 messages", "+1 message"]


def test_a_message_taken_to_the_front_is_one_move():
    span = last([node(lambda ms: {"messages": [CLEAR, ms[-1], *ms[:-1]]})], turns=["One", "Two"])
    assert [(change.op, change.places) for change in changes_of(span)] == [("moved", (2, 0))]


def test_a_state_key_is_shown_before_and_after():
    @after_model(state_schema=Counted)
    def count(state, runtime):
        return {"calls": state.get("calls", 0) + 1}

    [change] = changes_of(last([count], turns=["One", "Two"]))
    assert (change.title, change.before, change.after) == ("Changed state key calls", 1, 2)


def test_what_a_wrapper_changes_on_the_way_in():
    @wrap_model_call
    def budget(request, handler):
        cheap = script(name="small")
        return handler(request.override(model=cheap, tools=[], model_settings={"temperature": 0}))

    span = last([budget])
    assert set(titles(span)) == {
        "Switched the model: large → small",
        "Tools: removed lookup",
        "Added model settings",
    }
    assert {(change.direction, change.attempt) for change in changes_of(span)} == {("in", 1)}
    assert set(chips(span)) == {"model → small", "−1 tool", "model settings"}


def test_a_dynamic_prompt_has_a_word_diff():
    prompt = dynamic_prompt(lambda request: "Be kind.")
    [change] = changes_of(last([prompt], system_prompt="Be brief."))
    assert change.title == "Changed system prompt"
    assert change.pieces == [
        ("equal", "Be "),
        ("delete", "brief"),
        ("insert", "kind"),
        ("equal", "."),
    ]


def test_each_attempt_has_its_own_changes():
    @wrap_model_call
    def second_try(request, handler):
        handler(request)
        return handler(request.override(messages=[*request.messages, HumanMessage("Shorter.")]))

    span = last([second_try])
    assert [(change.attempt, change.op) for change in changes_of(span)] == [(2, "added")]
    assert chips(span) == ["2 attempts", "+1 message"]
    assert chips(last([retry("retry")], ConnectionError(), "Done.")) == ["2 attempts"]


def test_a_reply_rebuilt_on_the_way_out_is_an_edit():
    @wrap_model_call
    def censor(request, handler):
        handler(request)
        return ModelResponse([AIMessage("Withheld.")])

    span = last([censor], "The code is 1234.")
    [change] = changes_of(span)
    assert (change.direction, change.before.text, change.after.text) == (
        "out",
        "The code is 1234.",
        "Withheld.",
    )
    assert chips(span) == ["reply edited"]


def test_a_short_circuit_and_a_caught_error_supply_the_reply():
    @wrap_model_call
    def cache(request, handler):
        return AIMessage("Cached.")

    @wrap_model_call
    def excuse(request, handler):
        try:
            return handler(request)
        except ConnectionError:
            return AIMessage("Later.")

    for span, chip in (
        (last([cache]), "short-circuit"),
        (last([excuse], ConnectionError()), "error caught"),
    ):
        assert (titles(span), chips(span)) == (["Added AI message"], [chip])


def test_an_extended_response_writes_state_and_only_its_author_is_credited():
    @wrap_model_call(state_schema=Counted)
    def usage(request, handler):
        update = {"calls": 1, "messages": [HumanMessage("Noted.")]}
        return ExtendedModelResponse(handler(request), Command(update=update))

    [run] = play([retry("outer"), usage])
    assert titles(spans(run, "usage")[0]) == ["Added state key calls", "Added user message 3"]
    assert not changed(spans(run, "outer")[0])


def test_tool_arguments_in_and_the_result_out():
    @wrap_tool_call
    def rewrite(request, handler):
        result = handler(request.override(tool_call={**request.tool_call, "args": {"query": "b"}}))
        return ToolMessage(result.text.upper(), tool_call_id=result.tool_call_id)

    span = last([rewrite], calls("lookup", {"query": "a"}), "Done.")
    args, result = changes_of(span)
    assert (args.before, args.after, result.after.text) == (
        {"query": "a"},
        {"query": "b"},
        "FOUND B.",
    )
    assert chips(span) == ["tool arguments", "result edited"]


def test_a_change_in_place_is_shown_once_and_marked():
    @before_model
    def shout(state, runtime):
        state["messages"][-1].content = "HELLO"

    @wrap_model_call
    def whisper(request, handler):
        request.messages[-1].content = "hello"
        return handler(request)

    for hook, text in ((shout, "HELLO"), (whisper, "hello")):
        span = last([hook])
        assert [(c.before.text, c.after.text, c.in_place) for c in changes_of(span)] == [
            ("Hello", text, True)
        ]
        assert "in place" in chips(span)


def test_under_a_policy_only_facts_are_shown():
    trim = node(lambda ms: {"messages": [CLEAR, ms[-1]]})

    @wrap_model_call
    def budget(request, handler):
        return handler(request.override(model=script(name="small"), system_message=None))

    configure_trace_policy(TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload))
    try:
        run = play([trim, budget], turns=["One", "Two"], system_prompt="Be brief.")[-1]
    finally:
        configure_trace_policy(None)
    [change] = changes_of(spans(run, "hook")[0])
    assert (change.title, change.before, change.after) == ("Changed messages: 3 → 1", None, None)
    assert chips(spans(run, "hook")[0]) == ["−2 messages"]
    assert set(chips(spans(run, "budget")[0])) == {"model → small", "system prompt"}


def test_a_jump_has_a_chip_and_leaves_ghosts_of_what_it_skipped():
    guard = node(lambda ms: {"jump_to": "end"}, name="guard", can_jump_to=["end"])
    idle = [
        node(lambda ms: None, hook, name)
        for hook, name in ((before_model, "early"), (before_model, "late"), (after_model, "review"))
    ]
    [run] = play([idle[0], guard, *idle[1:], retry("retry")])
    assert chips(spans(run, "guard")[0]) == ["jump to end"]
    assert [(ghost.after.name, ghost.name, ghost.kind) for ghost in skipped(run)] == [
        ("guard", "late", "before_model"),
        ("guard", "retry", "wrap_model_call"),
        ("guard", "large", "model"),
        ("guard", "review", "after_model"),
    ]
    [run] = play([node(lambda ms: {"jump_to": "end"})])
    assert (chips(run.spans[0]), skipped(run)) == (["jump ignored"], [])
