"""Messages, decisions and cancelling, and how a run ends when its process does not behave."""

import datetime as dt
import os
import signal
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import pytest
from django.db import connection
from django.utils import timezone
from langchain.agents import middleware as lc
from langchain_core.tools import tool
from langgraph.types import interrupt

import tracer
from tests.support.bench import Played
from tests.support.openai_server import Fails, calls
from tests.support.script import ask, script
from tests.support.waiting import until
from tracer import limits
from tracer.errors import ConflictError, InvalidError, NotFoundError, TooLargeError, TooManyError
from tracer.runner import checking, jobs, queue, replays, stacks
from tracer.runner.models import Checkpoint, Job
from tracer.store import erasure, sealing
from tracer.store.models import Thread

EMAIL = "ann@corp.example"


@dataclass
class Caller:
    role: str
    desk: int = 7


@pytest.fixture
def reviewed(bench, openai, act):
    allowed = {"allowed_decisions": ["approve", "edit", "reject"]}
    bench.agent(openai.model(), [act], [lc.HumanInTheLoopMiddleware({"act": allowed})])
    openai.script(calls("act", {"action": f"mail {EMAIL}"}), "Done.")
    return bench.send("Go")


@pytest.fixture
def hanging(bench, marks):
    """An agent whose hook never returns from the message "hang"."""

    @lc.before_model
    def hang(state, runtime):
        if state["messages"][-1].text == "hang" and not tracer.replaying():
            marks.add(os.getpid())
            time.sleep(10**6)

    bench.agent(script(), middleware=[hang])

    def interrupted(action, thread=None):
        run = jobs.send("agent", "hang", thread=thread, author="test")

        def interfere():
            until(marks.all, "the hook to start")
            action(run)
            connection.close()

        other = threading.Thread(target=interfere)
        other.start()
        bench.work()
        other.join()
        return run

    return interrupted


def test_a_thread_remembers_across_processes_and_runs_its_messages_in_order(bench):
    bench.agent(script())
    assert bench.send("One", "Two", "Three").sent() == ["One", "Done.", "Two", "Done.", "Three"]


def test_odd_text_and_numbers_reach_the_agent_as_they_were_sent(bench, marks):
    @lc.before_model
    def watch(state, runtime):
        marks.add(ascii((state["messages"][-1].text, runtime.context)))

    text, context = "\0 \ud800 电话", {"\ud800": 2**64 + 1, "none": [None, float("inf")]}
    bench.agent(script(), middleware=[watch])
    bench.replay(bench.send(text, context=context)).assert_identical()
    assert marks.all() == [ascii((text, context))] * 2


def test_a_schema_s_references_are_never_fetched(tmp_path):
    (tmp_path / "schema.json").write_text('{"type": "integer"}')
    assert checking.fits({"$ref": (tmp_path / "schema.json").as_uri()}, "text")
    assert not checking.fits({"$ref": "#/$defs/a", "$defs": {"a": {"type": "integer"}}}, "text")


def test_checkpoints_are_encrypted_grow_linearly_and_go_with_their_thread(bench):
    def size():
        return len(sealing.unseal(played.thread, Checkpoint.objects.get().data))

    bench.agent(script(), middleware=[lc.PIIMiddleware("email")])
    played = bench.send(*[f"{EMAIL} {'x' * 20_000}"] * 3)
    half = size()
    bench.send(*[f"{EMAIL} {'x' * 20_000}"] * 3, to=played)
    assert size() < 2.1 * half
    stored = [
        bytes(Checkpoint.objects.get().data),
        *(bytes(job.order) for job in Job.objects.all()),
    ]
    assert not any(b"corp" in each or b"xxxx" in each for each in stored)
    erasure.erase([played.thread], "test")
    assert not Checkpoint.objects.exists()
    assert not Job.objects.exists()


def test_a_lost_checkpoint_is_made_good_from_the_recording(bench):
    bench.agent(script())
    played = bench.send("One")
    Checkpoint.objects.all().delete()
    assert bench.send("Two", to=played).sent() == ["One", "Done.", "Two"]


def test_a_failed_run_leaves_the_thread_as_it_was(bench, openai):
    bench.agent(openai.model())
    openai.script("Done.", Fails(), "Done.")
    played = bench.send("One", "Two", "Three")
    assert played.statuses == ["completed", "failed", "completed"]
    assert played.sent() == ["One", "Done.", "Three"]


def test_a_reply_streams_unless_a_hook_reviews_it_or_its_tokens_would_go_uncounted(bench, openai):
    for options, stack in [
        ({}, []),
        ({}, [lc.ModelRetryMiddleware()]),
        ({"stream_usage": False}, []),
    ]:
        bench.agent(openai.model(**options), middleware=stack)
        assert bench.send("Hi").calls[0].end.usage.input == 10
    assert [bool(request.get("stream")) for request in openai.requests] == [True, False, False]


def test_async_only_hooks_and_tools_run(bench, openai):
    @lc.wrap_model_call
    async def passing(request, handler):
        return await handler(request)

    @tool
    async def fetch() -> str:
        """Fetch it."""
        return "Fetched."

    for stack in ([passing], []):
        bench.agent(openai.model(), [fetch], stack)
        openai.script(calls("fetch", {}), "Done.")
        assert bench.send("Go").sent()[-1] == "Fetched."


def test_a_context_is_checked_and_then_stays_with_the_thread(bench, marks):
    @lc.before_model
    def watch(state, runtime):
        marks.add(runtime.context)

    bench.agent(script(), middleware=[watch], context_schema=Caller)
    with pytest.raises(InvalidError, match="role: This is required"):
        bench.send("Hi", context={})
    with pytest.raises(InvalidError, match="dsek"):
        bench.send("Hi", context={"role": "clerk", "dsek": 1})
    bench.send("Hi")
    bench.send("Two", to=bench.send("One", context={"role": "clerk"}))
    assert marks.all() == ["None", *[str(Caller("clerk"))] * 2]


def test_an_edit_gets_back_the_values_that_were_shown_masked(bench, reviewed, marks):
    edit = {"type": "edit", "edited_action": {"args": {"action": "call ‹email 1›"}}}
    played = bench.resume(reviewed, edit)
    assert (played.statuses, played.runs[1].author) == (["waiting", "completed"], "test")
    assert marks.all() == [f"call {EMAIL}"]


def test_a_decision_that_does_not_fit_is_refused_and_the_run_still_waits(bench, reviewed, marks):
    bad = ["maybe", {"type": "respond", "message": "x"}, {"type": "edit"}, ["approve"] * 2, None, 3]
    for decision in bad:
        with pytest.raises(InvalidError):
            bench.resume(reviewed, decision)
    with pytest.raises(ConflictError, match="waiting for a decision"):
        bench.send("Hello?", to=reviewed)
    assert bench.resume(reviewed, " Approve ").statuses == ["waiting", "completed"]
    with pytest.raises(ConflictError, match="not waiting"):
        bench.resume(reviewed, "approve")
    assert len(marks.all()) == 1


def test_a_custom_pause_takes_any_value(bench):
    @lc.before_model
    def confirm(state, runtime):
        return {"messages": [("user", repr(interrupt("Sure?")))]}

    bench.agent(script(), middleware=[confirm])
    for value in (False, {}, {"seats": [1, 2]}):
        assert bench.resume(bench.send("Hi"), value).sent()[-1] == repr(value)


def test_after_a_cancelled_pause_the_thread_goes_on_with_a_valid_history(bench, reviewed, openai):
    jobs.cancel(reviewed.runs[0])
    played = bench.send("Never mind", to=reviewed)
    roles = [message["role"] for message in openai.requests[-1]["messages"]]
    assert roles == ["user", "assistant", "tool", "user"]
    assert played.statuses == ["cancelled", "completed"]
    bench.replay(played).assert_identical()


def test_a_cancelled_run_is_stopped_and_its_thread_goes_on(bench, hanging, marks):
    first = bench.send("One")
    hanging(jobs.cancel, first.thread)
    with pytest.raises(ProcessLookupError):
        os.kill(int(marks.all()[0]), 0)
    jobs.cancel(jobs.send("agent", "Never run", thread=first.thread, author="test"))
    played = bench.send("Two", to=first)
    assert played.statuses == ["completed", "cancelled", "cancelled", "completed"]
    assert played.sent() == ["One", "Done.", "Two"]
    assert bench.replay(played).statuses == played.statuses
    with pytest.raises(ConflictError, match="ended already"):
        jobs.cancel(played.runs[0])


def test_a_killed_process_leaves_an_abandoned_run(hanging, marks):
    run = hanging(lambda _: os.kill(int(marks.all()[0]), signal.SIGKILL))
    played = Played(run.thread)
    assert (played.statuses, played.reason) == (["abandoned"], "Its process ended by signal 9.")


def test_erasing_a_thread_stops_its_run(hanging, marks):
    hanging(lambda run: erasure.erase([run.thread], "test"))
    with pytest.raises(ProcessLookupError):
        os.kill(int(marks.all()[0]), 0)


def test_a_hook_that_hangs_and_ignores_signals_meets_the_time_limit(bench, settings):
    @lc.before_model
    def stubborn(state, runtime):
        while True:
            with suppress(KeyboardInterrupt):
                time.sleep(10**6)

    settings.TRACER_RUN_SECONDS = 1
    bench.agent(script(), middleware=[stubborn])
    played = bench.send("Hi")
    assert played.statuses == ["failed"]
    assert "time limit" in played.reason


def test_middleware_that_cannot_be_built_fails_the_run_with_the_cause(bench):
    @tracer.middleware("picky")
    def picky(size: int = 1):
        raise ValueError("The size must be even.")

    bench.agent(script())
    played = bench.replay(bench.send("Hi"), add=["picky"])
    assert played.statuses == ["failed"]
    assert played.reason == "picky could not be built. ValueError: The size must be even."


def test_replays_and_other_programs_threads_take_no_messages(bench):
    bench.agent(script())
    outside = bench.outside(lambda agent: agent.invoke(ask("Hi")))
    for played in (outside, bench.replay(outside)):
        with pytest.raises(ConflictError):
            bench.send("More", to=played)


def test_people_s_jobs_go_before_bulk_work_which_keeps_to_its_slots(bench):
    bench.agent(script())
    thread = bench.send("Hi").thread
    for _ in range(3):
        replays.start(thread, stacks.own("agent"), replays.Options(), "test", bulk=True)
    assert queue.claim("one", bulk_slots=1).bulk
    assert queue.claim("one", bulk_slots=1) is None
    run = jobs.send("agent", "Urgent", author="test")
    assert queue.claim("two", bulk_slots=1).run == run


def test_a_silent_worker_s_job_is_abandoned_once_and_the_next_can_start(desk):
    desk.agent(script())
    first = jobs.send("agent", "One", author="test")
    second = jobs.send("agent", "Two", thread=first.thread, author="test")
    assert queue.claim("one", 1).run == first
    queue.sweep()
    assert queue.claim("two", 1) is None

    silent = timezone.now() - dt.timedelta(seconds=limits.SILENT_WORKER_SECONDS + 1)
    Job.objects.update(heartbeat=silent)
    queue.sweep()
    assert Played(first.thread).statuses == ["abandoned", "queued"]
    assert queue.claim("two", 1).run == second


def test_bad_messages_are_refused_and_leave_nothing_behind(desk, monkeypatch):
    desk.agent(script())
    refusals = [
        (NotFoundError, "nobody", "Hi", None),
        (InvalidError, "agent", " \n", None),
        (InvalidError, "agent", "Hi", ["not an object"]),
        (TooLargeError, "agent", "x" * (limits.MESSAGE_LENGTH + 1), None),
        (TooManyError, "agent", "Hi", None),
    ]
    monkeypatch.setattr(limits, "QUEUED_RUNS", 0)
    for refusal, agent, text, context in refusals:
        with pytest.raises(refusal):
            jobs.send(agent, text, context=context, author="test")
    assert not Thread.objects.exists()
