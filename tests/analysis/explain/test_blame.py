from langchain.agents.middleware import (
    ModelResponse,
    PIIMiddleware,
    TracePolicy,
    after_model,
    before_model,
    dynamic_prompt,
    omit_payload,
    wrap_model_call,
)
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage

from tests.support.played import play, spans
from tests.support.script import script
from tracer.analysis.blame import blame
from tracer.analysis.conversation import conversation


def trim():
    @before_model(name="trim")
    def drop_first(state, runtime):
        messages = state["messages"]
        return {"messages": [RemoveMessage(messages[0].id)]} if len(messages) > 4 else None

    return drop_first


@wrap_model_call
def sign(request, handler):
    [reply] = handler(request).result
    return ModelResponse([reply.model_copy(update={"content": reply.text + " – Shop"})])


def polish():
    @after_model(name="polish")
    def replace(state, runtime):
        reply = state["messages"][-1]
        return {"messages": [AIMessage(reply.text.replace("Done", "Ready"), id=reply.id)]}

    return replace


def story(entries):
    return [(e.message.text, [(t.middleware, t.op, t.run) for t in e.touches]) for e in entries]


def test_the_conversation_keeps_removed_messages_and_signs_each_edit():
    runs = play([trim(), sign, polish()], turns=["One", "Two", "Three"])
    entries = conversation(runs)
    assert story(entries)[:3] == [
        ("One", [("trim", "removed", 2)]),
        ("Ready. – Shop", [("sign", "edited", 0), ("polish", "edited", 0)]),
        ("Two", []),
    ]
    assert [entry.run for entry in entries] == [0, 0, 1, 1, 2, 2]
    assert entries[0].removed.span == spans(runs[2], "trim")[0].id
    assert entries[1].touches[0].change.before.text == "Done."


def test_blame_reaches_back_across_runs_and_covers_the_whole_request():
    @dynamic_prompt
    def prompt(request):
        return "Be kind."

    @wrap_model_call
    def budget(request, handler):
        messages = [*request.messages, HumanMessage("Handbook")]
        return handler(request.override(model=script(name="small"), tools=[], messages=messages))

    stack = [trim(), PIIMiddleware("email"), prompt, budget]
    runs = play(stack, turns=["One", "I am al@corp.example", "Three"])
    found = blame(runs, spans(runs[2], kind="model")[0])
    assert [entry.last and (entry.last.middleware, entry.last.run) for entry in found.messages] == [
        None,
        ("PIIMiddleware[email]", 1),
        None,
        None,
        ("budget", 2),
    ]
    assert story(found.removed) == [("One", [("trim", "removed", 2)])]
    assert {name: touch.middleware for name, touch in found.fields.items()} == {
        "system": "prompt",
        "model": "budget",
        "tools": "budget",
    }


def test_what_one_request_left_out_stays_in_the_conversation():
    @wrap_model_call
    def window(request, handler):
        return handler(request.override(messages=request.messages[-1:]))

    runs = play([window], turns=["One", "Two"])
    assert [entry.removed.middleware for entry in blame(runs, runs[1].spans[-1]).removed] == [
        "window"
    ] * 2
    assert not any(entry.touches for entry in conversation(runs))


def test_a_model_call_inside_a_hook_is_the_hooks_own():
    @before_model
    def guard(state, runtime):
        script("no", name="judge").invoke([HumanMessage("Is this personal?")])

    runs = play([guard])
    found = blame(runs, spans(runs[0], "judge")[0])
    assert [entry.last.middleware for entry in found.messages] == ["guard"]
    assert (found.fields["model"].middleware, found.removed) == ("guard", [])


def test_a_hook_under_a_policy_is_named_without_a_diff():
    hidden = polish()
    hidden.trace_policy = TracePolicy(process_outputs=omit_payload)
    question, reply = conversation(play([hidden]))
    assert (question.touches, reply.message.text) == ([], "Ready.")
    assert [(touch.middleware, touch.change) for touch in reply.touches] == [("polish", None)]


def test_a_wrapper_that_hides_its_input_and_changes_nothing_signs_nothing():
    @wrap_model_call
    def quiet(request, handler):
        return handler(request)

    quiet.trace_policy = TracePolicy(process_inputs=omit_payload)
    runs = play([quiet], turns=["One", "Two"])
    assert story(conversation(runs)) == [("One", []), ("Done.", []), ("Two", []), ("Done.", [])]
    assert story(blame(runs, runs[1].spans[-1]).messages) == [
        ("One", []),
        ("Done.", []),
        ("Two", []),
    ]


class Watched(list):
    """Runs that note which of them are read."""

    def __init__(self, runs, read):
        super().__init__(runs)
        self.read = read

    def __getitem__(self, place):
        if isinstance(place, slice):
            return Watched(super().__getitem__(place), self.read)
        self.read.add(place)
        return super().__getitem__(place)


def test_the_latest_messages_of_a_long_thread_are_signed_from_its_last_runs_alone():
    runs = Watched(play([polish()], turns=[f"Question {n}" for n in range(20)]), set())
    call = spans(runs[19], kind="model")[0]
    found, entries = blame(runs, call, latest=4), conversation(runs, latest=4)
    assert min(runs.read) == found.since == 15
    assert story(found.messages[-4:]) == story(blame(runs, call).messages[-4:])
    assert story(entries[-4:]) == story(conversation(runs)[-4:])


def test_an_old_message_among_the_latest_is_traced_to_its_start():
    @before_model
    def keep_first(state, runtime):
        return {"messages": [RemoveMessage(each.id) for each in state["messages"][1:-1]]}

    turns = ["I am al@corp.example", *(f"Question {n}" for n in range(19))]
    runs = play([PIIMiddleware("email"), keep_first], turns=turns)
    found = blame(runs, spans(runs[19], kind="model")[0], latest=4)
    assert (found.since, found.messages[0].last.middleware) == (0, "PIIMiddleware[email]")


def test_messages_outside_a_window_are_signed_without_being_read():
    @wrap_model_call
    def window(request, handler):
        return handler(request.override(messages=request.messages[-1:]))

    runs = play([window], turns=[{"messages": [HumanMessage(f"Line {n}") for n in range(100)]}])
    fetch, fetched = runs[0].contents.fetch, []
    runs[0].contents.fetch = lambda digest: fetched.append(digest) or fetch(digest)
    found = blame(runs, runs[0].spans[-1])
    assert [entry.removed.middleware for entry in found.removed] == ["window"] * 99
    assert len(fetched) < 50
