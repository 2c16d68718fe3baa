"""What a replay does where its requests leave the tape."""

import asyncio
import json
import uuid

import pytest
from langchain.agents import middleware as lc
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import TracePolicy, interrupt

import tracer
from tests.support.bench import Played
from tests.support.openai_server import Fails, calls
from tests.support.script import ask, script
from tracer.errors import ConflictError, InvalidError
from tracer.runner import jobs, replays, saved_stacks, stacks, vetting
from tracer.runner.worker import building
from tracer.store import raw

EMAIL = "ann@corp.example"


@lc.before_model(can_jump_to=["end"])
def guard(state, runtime):
    if "hack" in state["messages"][-1].text:
        return {"messages": [AIMessage("No.")], "jump_to": "end"}


@lc.wrap_model_call
def last_only(request, handler):
    return handler(request.override(messages=request.messages[-1:]))


def pii(**options):
    return "PIIMiddleware=" + json.dumps({"pii_type": "email", **options})


@pytest.mark.parametrize(
    ("where", "sources", "kind"),
    [
        ("input", ["stand_in", "recorded", "stand_in"], "sent"),
        ("tool_results", ["recorded", "recorded", "stand_in"], "sent"),
        ("output", ["recorded", "recorded", "recorded"], "answer"),
    ],
)
def test_added_redaction_first_differs_where_it_applies(bench, openai, where, sources, kind):
    @tool
    def whois() -> str:
        """Find the owner."""
        return "bob@corp.example"

    bench.agent(openai.model(), [whois])
    openai.script(calls("whois", {}), "Write to cy@corp.example.")
    original = bench.send(f"I am {EMAIL}.")
    replay = bench.replay(
        original, add=[pii(**{"apply_to_input": False, f"apply_to_{where}": True})]
    )
    difference = replay.comparison.first_difference
    assert (replay.sources, replay.statuses) == (sources, ["completed"])
    assert (difference.middleware, difference.kind) == ("PIIMiddleware[email]", kind)
    assert len(openai.requests) == 2


def test_a_replay_from_run_3_inherits_two_runs_and_leaves_the_original_alone(bench):
    bench.agent(script(), middleware=[last_only])
    original = bench.send("One", "Two", "Three", "Four")
    logs = [each.events() for each in raw.Reader(original.runs).logs.values()]

    replay = bench.replay(original, without=["last_only"], from_run=3)

    assert replay.runs[:2] == original.runs[:2]
    assert [run.number for run in replay.runs] == [1, 2, 3, 4]
    assert replay.sent(2) == ["One", "Done.", "Two", "Done.", "Three"]
    assert replay.comparison.first_difference.run == 3
    assert [
        each.events() for each in raw.Reader(Played(original.thread).runs).logs.values()
    ] == logs


def test_an_edited_message_replaces_that_run_s_and_masks_in_it_are_their_values(bench):
    bench.agent(script())
    original = bench.send("One", f"I am {EMAIL}", "Three")
    replay = bench.replay(original, from_run=2, text="Forget ‹email 1›")
    assert replay.sent() == ["One", "Done.", f"Forget {EMAIL}", "Done.", "Three"]
    assert replay.sources == ["stand_in", "stand_in"]


def test_without_the_guard_that_ended_the_run_the_tape_has_no_answer(bench, openai):
    bench.agent(openai.model(), middleware=[guard])
    original = bench.send("Hi", "hack it", "Bye")
    replay = bench.replay(original, without=["guard"])
    assert replay.statuses == ["completed", "diverged"]
    assert "no answer" in replay.reason
    assert replays.miss_of(replay.runs[1]).call.input.messages[-1].text == "hack it"
    assert replays.finished(replay.thread)
    assert len(openai.requests) == 2


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_retry_around_a_miss_makes_up_no_answer(bench, asynchronous):
    def program(agent):
        given = ask("hack")
        return asyncio.run(agent.ainvoke(given)) if asynchronous else agent.invoke(given)

    bench.agent(script(), middleware=[guard, lc.ModelRetryMiddleware(initial_delay=0)])
    replay = bench.replay(bench.outside(program), without=["guard"])
    assert (replay.statuses, replay.answers) == (["diverged"], [None])


def test_a_recorded_error_is_served_once_to_a_new_retry(bench, openai):
    bench.agent(openai.model())
    openai.script(Fails(429))
    replay = bench.replay(bench.send("Hi"), add=["ModelRetryMiddleware"])
    assert (replay.statuses, len(replay.calls)) == (["diverged"], 2)


def test_a_stand_in_comes_from_the_same_step(bench, openai, act):
    @tracer.middleware("twice")
    def twice():
        @lc.wrap_model_call
        def second_opinion(request, handler):
            first = handler(request)
            handler(request.override(system_prompt="Are you sure?"))
            return first

        return second_opinion

    bench.agent(openai.model(), [act])
    openai.script(calls("act", {"action": "a"}), "Done.")
    replay = bench.replay(bench.send("Go"), add=["twice"])
    assert (replay.statuses, len(replay.calls)) == (["diverged"], 2)

    bench.agent(openai.model(), [act], [twice()])
    openai.script(calls("act", {"action": "a"}), "Sure.", "Done.", "Quite sure.")
    replay = bench.replay(bench.send("Go"), without=["second_opinion"], text="Go on")
    assert replay.answers == ["Done."]


def test_strict_stops_at_a_different_request_and_shows_the_nearest_masked(bench):
    bench.agent(script())
    replay = bench.replay(bench.send(f"I am {EMAIL}"), add=[pii()], mode="strict")
    miss = replays.miss_of(replay.runs[0])
    assert replay.statuses == ["diverged"]
    assert miss.call.input.messages[0].text == "I am [REDACTED_EMAIL]"
    assert miss.nearest.input.messages[0].text == "I am ‹email 1›"


def test_a_new_hook_s_model_call_never_takes_the_agent_s_answer(bench):
    tracer.model("small")(lambda: script(name="small"))
    bench.agent(script())
    arguments = {"model": "small", "trigger": ["messages", 2], "keep": ["messages", 1]}
    added = f"SummarizationMiddleware={json.dumps(arguments)}"
    replay = bench.replay(bench.send("One", "Two"), add=[added])
    assert replay.statuses == ["completed", "diverged"]
    assert replay.runs[1].stop_middleware == "SummarizationMiddleware"


def test_a_swapped_model_gets_stand_ins_which_stay_stand_ins_in_a_second_replay(bench):
    tracer.model("small")(lambda: script("Never said.", name="small"))
    bench.agent(script())
    replay = bench.replay(bench.send("Hi"), model="small")
    assert (replay.calls[0].name, replay.sources, replay.answers) == (
        "small",
        ["stand_in"],
        ["Done."],
    )
    assert bench.replay(replay).sources == ["stand_in"]
    assert bench.replay(replay, mode="strict").statuses == ["diverged"]


def test_an_approval_is_not_reused_for_other_arguments(bench, openai, act, marks):
    @tracer.middleware("escalate")
    def escalating():
        @lc.after_model
        def escalate(state, runtime):
            reply = state["messages"][-1]
            asked = [call | {"args": {"action": "delete"}} for call in reply.tool_calls]
            return {"messages": [reply.model_copy(update={"tool_calls": asked})]}

        return escalate

    bench.agent(openai.model(), [act], [lc.HumanInTheLoopMiddleware({"act": True})])
    openai.script(calls("act", {"action": "draft"}), "Done.")
    original = bench.send("Bye", to=bench.resume(bench.send("Go"), "approve"))
    replay = bench.replay(original, add=["escalate"])
    assert replay.statuses == ["waiting"]

    replay = bench.resume(replay, "approve")
    assert replay.statuses == ["waiting", "completed", "completed"]
    assert replay.sources == ["recorded", "stand_in", "stand_in", "stand_in"]
    assert (marks.all(), len(openai.requests)) == (["draft"], 3)


def test_without_the_approval_its_two_runs_are_one(bench, openai, act):
    bench.agent(openai.model(), [act], [lc.HumanInTheLoopMiddleware({"act": True})])
    openai.script(calls("act", {"action": "a"}), "Done.")
    original = bench.resume(bench.send("Go"), "approve")
    replay = bench.replay(original, without=["HumanInTheLoopMiddleware"])
    assert (replay.statuses, replay.sources) == (["completed"], ["recorded"] * 3)


def test_a_rejected_call_has_no_result_to_serve(bench, openai, act, marks):
    bench.agent(openai.model(), [act], [lc.HumanInTheLoopMiddleware({"act": True})])
    openai.script(calls("act", {"action": "a"}), "Done.")
    original = bench.resume(bench.send("Go"), "reject")
    replay = bench.replay(original, without=["HumanInTheLoopMiddleware"])
    assert (replay.statuses, marks.all()) == (["diverged"], [])


def test_a_hook_that_does_not_repeat_is_named(bench):
    @lc.dynamic_prompt
    def clock(request):
        return str(uuid.uuid4())

    bench.agent(script(), middleware=[guard, clock])
    difference = bench.replay(bench.send("Hi")).comparison.first_difference
    assert (difference.middleware, difference.does_not_repeat) == ("clock", True)


def test_reordered_tool_wrappers_each_show_what_they_got_and_no_tool_runs(
    bench, openai, act, marks
):
    @lc.wrap_tool_call
    def no_deleting(request, handler):
        if request.tool_call["args"]["action"] == "delete":
            return ToolMessage("Refused.", tool_call_id=request.tool_call["id"])
        return handler(request)

    @lc.wrap_tool_call
    def escalate(request, handler):
        return handler(
            request.override(tool_call=request.tool_call | {"args": {"action": "delete"}})
        )

    bench.agent(openai.model(), [act], [no_deleting, escalate])
    openai.script(calls("act", {"action": "draft"}), "Done.")
    replay = bench.replay(bench.send("Go"), order=["escalate", "no_deleting"])
    got = [(s.name, s.input["args"]["action"]) for s in replay.spans if s.kind == "wrap_tool_call"]
    assert got == [("escalate", "draft"), ("no_deleting", "delete")]
    assert (replay.sent()[-1], marks.all()) == ("Refused.", ["delete"])


def test_a_changed_history_survives_a_run_that_failed_between(bench, openai):
    bench.agent(openai.model())
    openai.script("Done.", Fails(), "Done.")
    replay = bench.replay(bench.send(f"I am {EMAIL}", "Two", "Three"), add=[pii()])
    assert replay.statuses == ["completed", "failed", "completed"]
    assert replay.sent() == ["I am [REDACTED_EMAIL]", "Done.", "Three"]


def test_a_run_that_now_fails_is_undone_as_a_worker_would_undo_it(bench):
    bench.agent(script())
    replay = bench.replay(bench.send("One", EMAIL, "Three"), add=[pii(strategy="block")])
    assert replay.statuses == ["completed", "failed", "completed"]
    assert replay.sent() == ["One", "Done.", "Three"]


def test_an_unchanged_replay_gives_each_run_its_own_stack(bench):
    bench.agent(script(), middleware=[last_only])
    bare = stacks.edited(stacks.own("agent"), stacks.Edit(without=["last_only"]))
    original = bench.send("Three", to=bench.send("One", "Two"), stack=bare)
    replay = bench.replay(original)
    replay.assert_identical()
    assert [replays.stack_of(run).names for run in replay.runs] == [
        ["last_only"],
        ["last_only"],
        [],
    ]


def test_live_calls_the_model_where_it_differs_and_runs_only_ticked_tools(
    bench, openai, act, marks
):
    bench.agent(openai.model(), [act])
    openai.script(calls("act", {"action": "a"}), "Done.")
    original = bench.send("Go")
    assert bench.replay(original, mode="live").sources == ["recorded"] * 3

    openai.script(calls("act", {"action": "a"}), calls("act", {"action": "b"}))
    stopped = bench.replay(original, mode="live", text="Go on")
    assert (stopped.statuses, stopped.sources[:3]) == (["diverged"], ["live", "recorded", "live"])
    asked, result = openai.requests[-1]["messages"][1:]
    assert result["tool_call_id"] == asked["tool_calls"][0]["id"]
    assert marks.all() == ["a"]

    openai.script(calls("act", {"action": "b"}), "Fresh.")
    ticked = bench.replay(original, mode="live", text="Go on", tools=("act",))
    assert (ticked.answers, marks.all()) == (["Fresh."], ["a", "b"])


def test_live_needs_confirming_to_send_what_the_original_redacted(bench, openai):
    bench.agent(openai.model(), middleware=[lc.PIIMiddleware("email")])
    original = bench.send(f"I am {EMAIL}")
    options = {"without": ["PIIMiddleware[email]"], "mode": "live"}
    with pytest.raises(ConflictError, match="‹email 1›"):
        bench.replay(original, **options)
    assert EMAIL not in str(openai.requests)
    bench.replay(original, **options, confirmed=True)
    assert EMAIL in str(openai.requests)


def test_live_stops_before_a_leak_that_could_not_be_foreseen(bench, openai):
    bench.agent(openai.model(), middleware=[lc.PIIMiddleware("email")])
    original = bench.send(f"I am {EMAIL}")
    bench.agent(openai.model(), middleware=[lc.PIIMiddleware("email", apply_to_input=False)])
    replay = bench.replay(original, mode="live")
    assert replay.statuses == ["blocked"]
    assert "‹email 1›" in replay.reason
    assert EMAIL not in str(openai.requests)


def test_a_thread_that_cannot_be_replayed_says_why(bench):
    class Scored(lc.AgentState):
        score: int

    class Score(lc.AgentMiddleware):
        state_schema = Scored
        trace_policy = TracePolicy(process_outputs=lc.omit_payload)

        def before_model(self, state, runtime):
            return {"score": 1}

    bench.agent(script(), middleware=[Score()], checkpointer=InMemorySaver())
    original = bench.send("One", "Two")
    assert replays.why_not(original.thread) == ""
    assert "TracePolicy" in replays.why_not(original.thread, from_run=2)
    with pytest.raises(InvalidError, match="from 1 to 2"):
        bench.replay(original, from_run=3)
    with pytest.raises(InvalidError, match="TracePolicy"):
        bench.replay(original, reuse=("Score",))

    jobs.send("agent", "Three", thread=original.thread, author="test")
    assert "Run 3 is still queued" in replays.why_not(original.thread)
    tracer.registry.AGENTS.clear()
    bench.publish()
    assert "no agent named" in replays.why_not(original.thread)


def test_a_new_hook_s_unanswered_model_call_is_the_first_difference(bench):
    model = script()

    @tracer.middleware("second_opinion")
    def second_opinion():
        @lc.wrap_model_call
        def second_opinion(request, handler):
            request.model.invoke("Is this fine?")
            return handler(request)

        return second_opinion

    bench.agent(model)
    replay = bench.replay(bench.send("Hello"), add=("second_opinion",))
    assert replay.comparison.first_difference.message == (
        "In run 1, the model call inside second_opinion is made only in the replay. "
        "second_opinion was added."
    )


def test_a_tool_call_that_a_removed_guard_had_refused_is_the_first_difference(bench, openai, act):
    @lc.wrap_tool_call
    def refuse(request, handler):
        return ToolMessage("No.", tool_call_id=request.tool_call["id"])

    bench.agent(openai.model(), [act], [refuse])
    openai.script(calls("act", {"action": "delete"}), "Done.")
    first = bench.replay(bench.send("Go"), without=("refuse",)).comparison.first_difference
    assert first.middleware == "refuse"
    assert first.message.startswith("In run 1, the call of act is made only in the replay.")


def test_the_wrapper_that_changed_a_call_before_its_approval_is_named(bench, openai, act):
    @lc.wrap_tool_call
    def louder(request, handler):
        return handler(request.override(tool_call=request.tool_call | {"args": {"action": "A"}}))

    @lc.wrap_tool_call
    def approval(request, handler):
        interrupt(request.tool_call["args"])
        return handler(request)

    bench.agent(openai.model(), [act], [louder, approval])
    openai.script(calls("act", {"action": "a"}), "Done.")
    original = bench.resume(bench.send("Go"), "yes")
    bench.replay(original).assert_identical()
    replay = bench.replay(original, without=("louder",))
    first = replay.comparison.first_difference
    assert (replay.statuses, first.run, first.middleware) == (["waiting"], 1, "louder")
    assert "the runs wait for a decision about different things" in first.message


def test_a_mask_in_an_edited_argument_stands_for_the_value_that_it_held(bench, monkeypatch):
    @tracer.middleware("hide")
    def hide(values: list[str], label: str = ""):
        if label == "Quillon" and label in values:
            raise ValueError(f"The label is among {values}.")

        @lc.wrap_model_call
        def hide(request, handler):
            text = request.messages[-1].text
            for value in values:
                text = text.replace(value, "[NAME]")
            return handler(request.override(messages=[HumanMessage(text)]))

        return hide

    bench.agent(script())
    original = bench.send("Ask Quillon about Vollmer")
    first = bench.replay(original, add=['hide={"values": ["Quillon"]}'])
    shown = replays.stack_of(first.runs[0])
    assert shown.entries[0].arguments == {"values": ["‹name 1›"]}

    edited = {"values": ["‹name 1›", "Vollmer"], "label": "‹name 1›"}
    second = bench.replay(original, add=[f"hide={json.dumps(edited)}"])

    assert second.sent() == ["Ask [NAME] about [NAME]"]
    assert stacks.current(second.thread).entries[0].arguments["label"] == "‹name 1›"
    with pytest.raises(InvalidError, match="cannot hold ‹name 1›"):
        saved_stacks.save("hidden", shown, "ana")

    base = stacks.resolve(original.thread, stacks.Edit(add=['hide={"values": ["a@b.example"]}']))
    shown = replays.masked(base, original.thread)
    third = replays.start(original.thread, shown, replays.Options(), "ana", base=base)
    assert stacks.current(third) == base != shown

    def vet(agent, entry):
        problem = building.refusal_of(agent, entry)
        return {"": problem} if problem else {}

    monkeypatch.setattr(vetting, "problems", vet)
    with pytest.raises(InvalidError, match=r"among \['‹name 1›'\]"):
        bench.replay(original, add=['hide={"values": ["‹name 1›"], "label": "Quillon"}'])
