import threading

import pytest
from langchain.agents.middleware import (
    AgentMiddleware,
    ExtendedModelResponse,
    PIIMiddleware,
    TracePolicy,
    after_agent,
    after_model,
    before_model,
    omit_payload,
    wrap_model_call,
    wrap_tool_call,
)
from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
)
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command

from tests.support.played import findings, only, play, retry, spans
from tests.support.script import calls, script
from tracer.analysis.changes import changed

CLEAR = RemoveMessage(REMOVE_ALL_MESSAGES)
THREE = ("One", "Two", "Three")


def returning(choose, hook=before_model):
    return hook(lambda state, runtime: {"messages": choose(state["messages"])}, name="trim")


@pytest.mark.parametrize(
    "choose",
    [
        lambda messages: messages[-3:],
        lambda messages: [messages[0], *messages[-2:]],
        lambda messages: [SystemMessage("Summary"), *messages[-3:]],
        lambda messages: [*messages[-3:], SystemMessage("Be brief.")],
        lambda messages: messages[:2],
        lambda messages: [{"role": m.type, "content": m.text} for m in messages[-3:]],
    ],
)
def test_a_shorter_list_that_the_reducer_merges(choose):
    finding = findings(play([returning(choose)], turns=THREE))[-1]
    assert (finding.code, finding.middleware) == ("trim_ineffective", ("trim",))
    assert "RemoveMessage" in finding.fix


def test_a_slice_of_one_message():
    @before_model
    def last_only(state, runtime):
        return {"messages": state["messages"][-1:]}

    assert "1 of 3 messages" in only(play([last_only], turns=THREE[:2]), "trim_ineffective").message


@pytest.mark.parametrize(
    "choose",
    [
        lambda messages: [CLEAR, *messages[-3:]],
        lambda messages: [RemoveMessage(each.id) for each in messages[:-3]],
        lambda messages: messages,
        lambda messages: [messages[-1]],
        lambda messages: [each for each in messages if each.type == "human"],
        lambda messages: [],
        lambda messages: [*messages[:-1], HumanMessage("Edited", id=messages[-1].id)],
        lambda messages: [messages[-1], SystemMessage("Be brief.")],
    ],
)
def test_real_trims_and_messages_handed_back_raise_nothing(choose):
    assert findings(play([returning(choose)], turns=THREE)) == []


def shout(message):
    return message.model_copy(update={"content": message.text + "!"})


def test_a_trim_that_also_edits_a_message():
    trim = returning(lambda messages: [*messages[-3:-1], shout(messages[-1])])
    assert "3 of 5 messages" in only(play([trim], turns=THREE), "trim_ineffective").message


@pytest.mark.parametrize(
    "choose",
    [
        lambda messages: [CLEAR, *messages[-3:-1], shout(messages[-1])],
        lambda messages: [shout(each) for each in messages[-2:]],
        lambda messages: [*(m for m in messages[:-1] if m.type == "human"), shout(messages[-1])],
    ],
)
def test_edits_alone_or_beside_a_real_trim_raise_nothing(choose):
    assert findings(play([returning(choose)], turns=THREE)) == []


def cut(message):
    return message.model_copy(update={"content": message.text[:-1] or "."})


@pytest.mark.parametrize("edit", [shout, cut, lambda m: type(m)(f"[{m.type}] {m.text}")])
def test_a_trim_that_edits_every_message_that_it_keeps(edit):
    trim = returning(lambda ms: [edit(each) for each in ms[-4:]] if len(ms) > 4 else [])
    assert "4 of 5 messages" in only(play([trim], turns=THREE), "trim_ineffective").message
    real = returning(lambda messages: [CLEAR, *map(edit, messages[-4:])])
    assert findings(play([real], turns=THREE)) == []


@pytest.mark.parametrize(
    ("name", "size", "trims"),
    [
        ("keep_recent", 2, True),
        ("context_window", 1, True),
        ("prepare", 4, True),
        ("prepare", 2, False),
        ("redact_recent", 4, False),
        ("trim_whitespace", 2, False),
    ],
)
def test_an_edited_slice_is_a_trim_unless_it_reads_as_an_edit(name, size, trims):
    @before_model(name=name)
    def hook(state, runtime):
        return {"messages": [shout(each) for each in state["messages"][-size:]]}

    found = findings(play([hook], turns=THREE))
    assert {each.code for each in found} == ({"trim_ineffective"} if trims else set())


def test_a_trim_that_edits_in_place():
    @before_model
    def trim(state, runtime):
        kept = state["messages"][-3:]
        for each in kept:
            each.content += "!"
        return {"messages": kept}

    found = findings(play([trim], turns=THREE))
    assert {each.code for each in found} == {"trim_ineffective", "mutated_in_place"}


@pytest.mark.parametrize("hook", [before_model, after_model, after_agent])
def test_a_hook_that_edits_each_message_once_raises_nothing(hook):
    once = returning(lambda ms: [shout(each) for each in ms if not each.text.endswith("!")], hook)
    assert findings(with_tool([once], turns=THREE)) == []


def newest(messages):
    kept = messages[-1:]
    return list(kept)


class Window(AgentMiddleware):
    @staticmethod
    def keep(history):
        return newest(history)

    def before_model(self, state, runtime):
        return {"messages": self.keep(state["messages"])}


@pytest.mark.parametrize(
    "hook",
    [Window(), returning(newest), before_model(lambda s, _: {"messages": newest(s["messages"])})],
)
def test_a_slice_of_one_message_in_a_helper(hook):
    assert "1 of 3 messages" in only(play([hook], turns=THREE[:2]), "trim_ineffective").message


def test_a_slice_that_is_not_what_the_hook_returns_raises_nothing():
    @after_model
    def log(state, runtime):
        messages = state["messages"]
        assert messages[-3:] + newest(messages)
        last = messages[-1]
        return {"messages": [last.model_copy(update={"content": last.text[-500:]})]}

    @before_model
    def trim_when_long(state, runtime):
        messages = state["messages"]
        if len(messages) > 20:
            return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *messages[-3:]]}
        return {"messages": [messages[-1]]}

    assert findings(play([log, trim_when_long], turns=THREE)) == []


def with_tool(stack, **options):
    return play(stack, calls("lookup", {"query": "a"}), "Done.", **options)


def test_a_trim_that_cuts_a_call_from_its_result_is_named_instead_of_the_400():
    refused = ValueError("400: a tool message must follow tool_calls")
    stack = [returning(lambda messages: [CLEAR, messages[-1]])]
    runs = play(stack, calls("lookup", {"query": "a"}), refused, fails=ValueError)
    finding = only(runs, "tool_pair_broken")
    assert finding.middleware == ("trim",)
    assert finding.spans == (spans(runs[0], "trim")[1].id, spans(runs[0], kind="model")[1].id)


def test_a_request_trimmed_by_a_wrapper():
    @wrap_model_call
    def window(request, handler):
        return handler(request.override(messages=request.messages[-1:]))

    assert only(with_tool([window]), "tool_pair_broken").middleware == ("window",)


def test_a_dropped_result_and_a_message_pushed_between():
    drop = returning(lambda ms: [RemoveMessage(m.id) for m in ms if m.type == "tool"])
    only(with_tool([drop]), "tool_pair_broken")
    push = returning(lambda ms: [HumanMessage("Note")] if ms[-1].tool_calls else [], after_model)
    only(with_tool([push]), "tool_pair_broken")


def test_a_cut_at_the_end_of_a_run_is_found_there_and_where_it_fails():
    stack = [returning(lambda messages: [CLEAR, *messages[-2:]], after_agent)]
    replies = calls("lookup", {"query": "a"}), "Done.", ValueError("400")
    first, second = findings(play(stack, *replies, turns=THREE[:2], fails=ValueError))
    assert "the next run" in first.message
    assert "in an earlier run" in second.message
    assert second.middleware == ("trim",)


@pytest.mark.parametrize("target", ["end", "model"])
def test_a_jump_away_from_a_tool_call_is_named_once_a_model_refuses_the_history(target):
    @after_model(can_jump_to=[target])
    def veto(state, runtime):
        return {"jump_to": target} if state["messages"][-1].tool_calls else None

    replies = calls("lookup", {"query": "a"}), ValueError("400"), "Done."
    runs = play([veto], *replies, turns=THREE[:2], fails=ValueError)
    assert only(runs, "tool_pair_broken").middleware == ("veto",)
    assert findings(with_tool([veto])) == []


def test_a_cached_result_under_another_calls_id():
    def cache(call_id):
        @wrap_tool_call
        def cached(request, handler):
            return ToolMessage("Found.", tool_call_id=call_id or request.tool_call["id"])

        replies = calls("lookup", {"query": "a"}), ValueError("400")
        return play([cached], *replies, fails=ValueError)

    assert only(cache("old"), "tool_pair_broken").middleware == ("cached",)
    assert findings(cache(None)) == []


def test_a_cut_under_a_policy_is_found_from_counts():
    trim = returning(lambda messages: [CLEAR, messages[-1]])
    trim.trace_policy = TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload)
    assert only(with_tool([trim]), "tool_pair_broken").middleware == ("trim",)


def test_a_cut_that_keeps_pairs_or_is_mended_raises_nothing():
    assert findings(with_tool([returning(lambda messages: [CLEAR, *messages[-2:]])])) == []

    @wrap_model_call
    def window(request, handler):
        return handler(request.override(messages=request.messages[-1:]))

    @wrap_model_call
    def mend(request, handler):
        return handler(request.override(messages=request.state["messages"]))

    assert findings(with_tool([window, mend])) == []


def test_a_history_that_came_in_broken_is_no_hooks_fault():
    orphan = {"role": "tool", "content": "x", "tool_call_id": "gone"}
    given = {"messages": [orphan, {"role": "user", "content": "Hi"}]}
    assert findings(play([returning(lambda _: [HumanMessage("Note")])], turns=[given])) == []


@pytest.mark.parametrize(
    "rewrite",
    [
        str.upper,
        lambda text: f"{text} Thanks!",
        lambda text: text.replace("secret", "***"),
        lambda text: text[:9] + "…",
        lambda text: text.split()[-1],
        lambda text: "This request can't be fulfilled.",
    ],
)
def test_a_rewritten_reply_needs_the_old_id(rewrite):
    fresh = returning(lambda ms: [AIMessage(rewrite(ms[-1].text))], after_model)
    assert "id" in only(play([fresh], "The code is secret today."), "reply_duplicated").fix
    same = returning(lambda ms: [AIMessage(rewrite(ms[-1].text), id=ms[-1].id)], after_model)
    assert findings(play([same], "The code is secret today.")) == []


@pytest.mark.parametrize(
    ("write", "duplicates"),
    [
        (lambda reply: [AIMessage(reply.text.upper())], True),
        (lambda reply: [AIMessage(reply.text.upper(), id=reply.id)], False),
        (lambda reply: [RemoveMessage(reply.id), AIMessage(reply.text.upper())], False),
        (lambda reply: [reply], False),
        (lambda reply: [AIMessage("This is not legal advice.")], False),
    ],
)
def test_a_reply_that_a_wrapper_rewrites_in_its_command(write, duplicates):
    @wrap_model_call
    def review(request, handler):
        response = handler(request)
        update = {"messages": write(response.result[0])}
        return ExtendedModelResponse(response, Command(update=update))

    runs = play([retry("outer"), review, retry("inner")], "You may cancel within 14 days.")
    found = [(each.code, each.middleware) for each in findings(runs)]
    assert found == [("reply_duplicated", ("review",))] * duplicates


def test_a_refusal_or_a_translation_under_a_new_id():
    def translate(messages):
        return [script("Erledigt.").invoke(f"In German: {messages[-1].text}")]

    for choose in (lambda _: [AIMessage("I can't share that.")], translate):
        only(play([returning(choose, after_model)]), "reply_duplicated")


def test_a_history_with_another_reply_at_its_end_is_a_duplicate_and_no_trim():
    swap = returning(lambda ms: [*ms[:-1], AIMessage("Bitte warten.")], after_model)
    assert [each.code for each in findings(play([swap], turns=THREE))] == ["reply_duplicated"] * 3


def test_a_notice_or_a_replacement_by_removal_is_no_duplicate():
    notice = returning(lambda _: [AIMessage("This is not legal advice.")], after_model)
    assert findings(play([notice], "You may cancel within 14 days.")) == []
    swap = returning(
        lambda ms: [RemoveMessage(ms[-1].id), AIMessage(ms[-1].text + "!")], after_model
    )
    assert findings(play([swap])) == []


@pytest.mark.parametrize(("reply", "text"), [("No", "Note: not advice."), ("4", "Tokens: 124")])
def test_a_short_reply_inside_a_word_of_a_notice_is_no_duplicate(reply, text):
    assert findings(play([returning(lambda _: [AIMessage(text)], after_model)], reply)) == []


def test_a_message_edited_in_place():
    @before_model
    def shout(state, runtime):
        state["messages"][-1].content = "HELLO"

    finding = only(play([shout]), "mutated_in_place")
    assert 'state["messages"]' in finding.message
    assert "may outlive the run" in finding.message


def test_a_key_that_is_set_and_not_returned():
    def trimmer(returns):
        def trim(state, runtime):
            state["messages"] = [CLEAR, state["messages"][-1]]
            return state if returns else None

        return before_model(trim)

    finding = only(play([trimmer(returns=False)]), "mutated_in_place")
    assert 'set state["messages"] in place, which has no effect' in finding.message
    assert findings(play([trimmer(returns=True)])) == []


def test_a_jump_that_is_set_and_not_returned():
    @before_model(can_jump_to=["end"])
    def stop(state, runtime):
        state["jump_to"] = "end"

    assert 'set state["jump_to"]' in only(play([stop]), "mutated_in_place").message


@pytest.mark.parametrize("hook", [wrap_model_call, wrap_tool_call])
def test_a_key_that_a_wrapper_sets_blames_that_wrapper_alone(hook):
    def count(request, handler):
        request.state["calls"] = request.state.get("calls", 0) + 1
        return handler(request)

    def copied(request, handler):
        return handler(request.override(state={**request.state, "calls": 1}))

    outer = hook(lambda request, handler: handler(request), name="outer")
    finding = only(with_tool([outer, hook(count)]), "mutated_in_place")
    assert finding.middleware == ("count",)
    assert 'set request.state["calls"]' in finding.message
    assert findings(with_tool([outer, hook(copied)])) == []


def test_a_parallel_calls_edit_of_the_state_is_not_blamed_on_a_bystander():
    answered, edited = threading.Event(), threading.Event()

    @wrap_tool_call
    def timer(request, handler):
        result = handler(request)
        if request.tool_call["args"]["query"] == "a":
            answered.set()
            assert edited.wait(10)
        return result

    @wrap_tool_call
    def editor(request, handler):
        if request.tool_call["args"]["query"] == "b":
            assert answered.wait(10)
            request.state["messages"][0].content = "Edited"
            edited.set()
        return handler(request)

    runs = play([timer, editor], calls("lookup", {"query": "a"}, {"query": "b"}), "Done.")
    assert only(runs, "mutated_in_place").middleware == ("editor",)
    assert not any(map(changed, spans(runs[0], "timer")))


def test_tools_cleared_in_place_blame_the_inner_hook_alone():
    @wrap_model_call
    def outer(request, handler):
        return handler(request)

    @wrap_model_call
    def no_tools(request, handler):
        request.tools.clear()
        return handler(request)

    finding = only(play([outer, no_tools]), "mutated_in_place")
    assert finding.middleware == ("no_tools",)
    assert "request.tools" in finding.message


def test_tool_arguments_edited_in_place_and_by_override():
    @wrap_tool_call
    def in_place(request, handler):
        request.tool_call["args"]["query"] = "b"
        return handler(request)

    @wrap_tool_call
    def copied(request, handler):
        return handler(request.override(tool_call={**request.tool_call, "args": {"query": "b"}}))

    assert 'tool_call["args"]' in only(with_tool([in_place]), "mutated_in_place").message
    assert findings(with_tool([copied])) == []


def reviewer(rewrite):
    return returning(lambda ms: [AIMessage(rewrite(ms[-1].text), id=ms[-1].id)], after_model)


def test_tokens_streamed_before_the_reply_was_replaced():
    runs = play([reviewer(lambda _: "Withheld.")], "The code is 1234.", stream="messages")
    assert only(runs, "streamed_before_review").middleware == ("trim",)


def test_a_streamed_reply_that_a_wrapper_asks_for_again():
    @wrap_model_call
    def polite(request, handler):
        response = handler(request)
        return handler(request) if "Rude" in response.result[0].text else response

    log = wrap_model_call(lambda request, handler: handler(request), name="log")
    runs = play([log, polite], "Rude words.", "Kind words.", stream="messages")
    assert only(runs, "streamed_before_review").middleware == ("polite",)
    assert findings(play([polite], "Rude words.", "Kind words.")) == []
    assert findings(play([retry("retry")], ConnectionError(), "Done.", stream="messages")) == []


def test_a_history_that_is_cleared_after_a_streamed_reply_raises_nothing():
    assert findings(play([returning(lambda _: [CLEAR], after_agent)], stream="messages")) == []


def test_a_model_that_is_kept_out_of_the_stream_raises_nothing():
    model = script("Mail al@corp.example").model_copy(update={"tags": ["nostream"]})
    assert findings(play([reviewer(lambda _: "Withheld.")], model=model, stream="messages")) == []
    redactor = PIIMiddleware("email", apply_to_output=True)
    assert findings(play([redactor], "Mail al@corp.example", stream="messages")) == []


def test_an_unstreamed_replacement_or_a_streamed_addition_raises_nothing():
    assert findings(play([reviewer(lambda _: "Withheld.")], stream="updates")) == []
    assert findings(play([reviewer(lambda text: text + " (AI)")], stream="messages")) == []


@pytest.mark.parametrize(
    ("method", "nearest"),
    [
        ("modify_model_request", "wrap_model_call"),
        ("before_modle", "before_model"),
        ("befor_agent", "before_agent"),
        ("afterModel", "after_model"),
        ("after_model_call", "after_model"),
        ("wrap_tool", "wrap_tool_call"),
        ("before_tool_call", "wrap_tool_call"),
        ("awrap_model_cal", "awrap_model_call"),
        ("async_before_model", "abefore_model"),
        ("pre_model_hook", "before_model"),
    ],
)
def test_a_method_that_is_no_hook_gets_the_nearest_real_one(method, nearest):
    misspelt = type("Custom", (AgentMiddleware,), {method: lambda self, *args: None})
    finding = only(play([misspelt()]), "hook_never_called")
    assert finding.middleware == ("Custom",)
    assert finding.message.endswith(f"is {nearest}.")


@pytest.mark.parametrize("method", ["reset", "get_model", "model_calls", "before_save", "report"])
def test_ordinary_methods_raise_nothing(method):
    helper = type("Custom", (AgentMiddleware,), {method: lambda self: None})
    assert findings(play([helper()])) == []


def test_a_hooks_parameters_give_a_method_away_in_a_class_without_hooks():
    class Custom(AgentMiddleware):
        def process_request(self, request, handler):
            return handler(request)

    class Working(Custom):
        def before_model(self, state, runtime):
            return None

    assert only(play([Custom()]), "hook_never_called").message.endswith("is wrap_model_call.")
    assert findings(play([Working()])) == []
