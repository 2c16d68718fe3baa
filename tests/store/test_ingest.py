import random
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from langchain.agents import create_agent
from langchain.agents.middleware import TracePolicy, before_model, omit_payload
from langchain.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from msgspec import Raw

from tests.store.stored import (
    batch,
    deliver,
    everything_shown,
    parts,
    piece,
    pii,
    place_of,
    questions,
    redactor,
    split,
    store,
    talk,
    work,
)
from tests.support.script import ask, calls, script
from tracer import limits
from tracer.capture.local import record
from tracer.errors import RefusalError, TooLargeError
from tracer.recording import wire
from tracer.recording.values import MISSING, leaves
from tracer.store import door, losses, masking, raw, runs, stats, threads
from tracer.store.ingest import ingest
from tracer.store.models import Chunk, LargeBlob, Pack, Run, Thread
from tracer.store.signals import runs_changed

pytestmark = pytest.mark.django_db
TOOL_USE = {"middleware": [pii()], "replies": [calls("lookup", {"query": "tea"}), "It is green."]}


def test_a_recorded_run_comes_back_whole():
    thread = store("Which tea?", **TOOL_USE)

    [run], [recording] = threads.runs(thread), raw.recordings(thread)
    assert (thread.agent, run.number, run.status, run.outcome) == (
        *("support", 1),
        *("completed", "answered"),
    )
    assert [span.kind for span in recording.spans if span.is_call] == ["model", "tool", "model"]
    assert [each.name for each in recording.agent.stack] == ["PIIMiddleware[email]"]
    assert recording.answer.text == "It is green."


def test_runs_with_one_label_share_a_thread_only_within_an_agent():
    first, again = store("One", label="1"), store("Two", label="1")
    other = store("Three", label="1", name="billing")

    assert first == again != other
    assert [run.number for run in threads.runs(again)] == [1, 2]
    assert door.open_thread(again).rows[0].label == "1"


@pytest.mark.parametrize("seed", range(6))
def test_repeated_overlapping_and_shuffled_batches_store_each_event_once(seed):
    rng = random.Random(seed)
    bodies = talk("First", "Second", "Third", **TOOL_USE)
    pieces = []
    for body in bodies:
        count = len(parts(body)[0].events)
        pieces += split(body, *sorted(rng.sample(range(1, count), 3)))
        pieces += [piece(body, start, start + 4) for start in rng.sample(range(count), 2)]
    pieces += rng.sample(pieces, 4)
    rng.shuffle(pieces)

    thread = deliver(pieces)

    shown = door.open_thread(thread)
    assert [row.summary.question for row in shown.rows] == ["First", "Second", "Third"]
    assert [run.events for run in shown.runs] == [len(parts(body)[0].events) for body in bodies]
    assert [(run.status, run.dropped, run.lacking) for run in shown.runs] == [
        ("completed", 0, None)
    ] * 3
    assert repr(MISSING) not in everything_shown(thread)
    total = stats.collect().total
    assert (total.runs, total.models["large"].calls) == (3, 4)
    assert questions(q="second") == ["Second"]


def test_a_run_that_came_in_many_batches_ends_as_one_chunk_and_one_pack():
    [body] = talk("Which tea?", **TOOL_USE)
    [part] = parts(body)
    blobs = list(part.blobs.items())
    for seq, event in enumerate(part.events):
        last = seq == len(part.events) - 1
        mine = dict(blobs[seq:] if last else blobs[seq : seq + 1])
        ingest(batch(wire.Part(part.run, part.agent, part.thread, seq, [event], mine), like=body))

    assert (Chunk.objects.count(), Pack.objects.count()) == (1, 1)
    assert raw.recordings(Thread.objects.get())[0].answer.text == "It is green."


def test_a_large_live_run_always_says_where_it_is_and_ends_with_full_counts():
    replies = [calls("lookup", *({"query": str(number)} for number in range(220))), "Done"]
    [body] = talk("Look them all up", replies=replies)
    kinds = [getattr(event, "kind", "") for event in wire.read_events(parts(body)[0].events)]
    last_call = len(kinds) - kinds[::-1].index("model")
    most, calling, rest = split(body, last_call - 1, last_call)

    [row] = door.open_thread(deliver([most, calling])).rows
    assert (row.summary.now, row.summary.model_calls) == ("Calling model large", 1)

    [row] = door.open_thread(deliver([rest])).rows
    assert (row.summary.now, row.summary.model_calls, row.summary.tool_calls) == ("", 2, 220)


def long_run(rounds, *middleware):
    replies = [calls("lookup", {"query": f"tea {number}"}) for number in range(rounds)]
    [body] = talk("Go", middleware=middleware, replies=[*replies, "Done"], recursion_limit=1000)
    return body


def test_a_batch_of_a_long_live_run_reads_only_its_last_steps(transactional_db, monkeypatch):
    body = long_run(110)
    last = place_of(body, lambda event: getattr(event, "span", 0) == 220)
    most, calling, _ = split(body, last - 6, last + 1)
    ingest(most)
    read, sizes = wire.read_events, []

    def counting(raws):
        sizes.append(len(events := read(raws)))
        return events

    monkeypatch.setattr(wire, "read_events", counting)
    [row] = door.open_thread(deliver([calling])).rows

    assert row.summary.now == "Calling model large"
    assert 7 <= sum(sizes) < 20 < last


HIDDEN = TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload)
POLICIES = [None, TracePolicy(process_outputs=omit_payload), HIDDEN]


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("size", [1, 3, 7])
def test_a_live_run_teaches_the_masks_the_same_in_batches_of_any_size(
    transactional_db, size, policy
):
    hook = redactor("tea 3")
    hook.trace_policy = policy
    body = long_run(6, hook)
    last = len(parts(body)[0].events) - 1

    thread = deliver(split(body, *range(size, last, size), last)[:-1])

    assert Run.objects.get().active
    assert [each.value for each in masking.current(thread).secrets] == ["tea 3"]


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("size", [1, 4])
def test_no_batch_of_a_live_run_shows_what_a_hook_is_redacting(transactional_db, size, policy):
    hook = redactor("Vollmer")
    hook.trace_policy = policy

    @tool
    def owner() -> str:
        """Names the owner."""
        return "It belongs to Vollmer now"

    [body] = talk("Go", middleware=[hook], tools=[owner], replies=[calls("owner", {}), "Done"])

    for each in split(body, *range(size, len(parts(body)[0].events), size)):
        assert "Vollmer" not in everything_shown(deliver([each]))


def test_a_live_run_is_no_longer_found_by_a_word_once_a_hook_redacts_it(transactional_db):
    @before_model
    def late(state, runtime):
        first, *others = state["messages"]
        text = first.text.replace("Ingrid Vollmer", "[NAME]")
        return {"messages": [first.model_copy(update={"content": text})]} if others else None

    padding = "a " * 245  # The excerpt of the question ends inside the name.
    question = padding + "Ingrid Vollmer"
    [body] = talk(question, **TOOL_USE | {"middleware": [late]})
    called = place_of(body, lambda event: getattr(event, "kind", "") == "model") + 1
    before, after, _ = split(body, called, len(parts(body)[0].events) - 1)

    deliver([before])
    assert questions(q="vollmer")
    deliver([after])

    assert questions(q="vollmer") == []
    assert questions() == [padding + "‹name 1›"]


def test_a_large_text_is_stored_once_and_read_only_when_asked_for():
    large = random.Random(1).randbytes(60_000).hex()
    thread = store(large, "And again", "Once more")

    assert LargeBlob.objects.count() == 1
    assert sum(len(pack.data) for pack in Pack.objects.all()) < 10_000
    assert raw.recordings(thread)[2].state_after.messages[0].text == large


def test_lost_content_is_asked_for_again_and_then_heals_the_run():
    first, second = talk("First", "Second")

    assert ingest(second).forget == [parts(second)[0].thread]
    assert ingest(first).forget == []

    assert not Run.objects.exclude(lacking=None).exists()
    assert repr(MISSING) not in everything_shown(Thread.objects.get())


def test_after_a_batch_is_lost_for_good_the_senders_next_run_is_whole():
    config = {"configurable": {"thread_id": "1"}}
    with record() as taped:
        agent = create_agent(script(), middleware=[pii()], checkpointer=InMemorySaver())
        for turn in range(8):
            agent.invoke(ask(f"Turn {turn}"), config)
            body = taped.bodies[-1]
            if turn != 5:
                taped.outbox.forget(ingest(body).forget)

    shown = door.open_thread(Thread.objects.get())
    assert shown.runs[-1].lacking is None
    state = shown.recordings[-1].state_before
    assert [each.text for each in state.messages[::2]] == [f"Turn {turn}" for turn in range(7)]
    assert MISSING not in leaves(dict(state))


def test_a_bad_event_or_part_costs_none_of_its_neighbours():
    [body] = talk("Which tea?", **TOOL_USE)
    [part] = parts(body)
    part.events.insert(3, Raw(wire.encode([3, "not a span"])))
    damaged = batch(Raw(wire.encode("not a part")), part, like=body, dropped=7, id="a")

    assert ingest(damaged).rejected == 2
    ingest(damaged)

    run = Run.objects.get()
    assert (run.status, run.dropped) == ("completed", 1)
    assert door.rows([run])[0].summary.model_calls == 2
    assert (losses.total().dropped, losses.total().rejected) == (7, 2)


def test_a_fault_in_analysis_keeps_the_events_and_logs_no_text(monkeypatch, caplog):
    def summarize(run):
        raise ValueError(run.answer.text)

    monkeypatch.setattr("tracer.store.reports.summarize", summarize)
    thread = store("Hello", replies=["Private words"])

    assert raw.recordings(thread)[0].answer.text == "Private words"
    assert "ValueError" in caplog.text
    assert "Private words" not in caplog.text


@pytest.mark.django_db(transaction=True)
def test_a_batch_that_failed_to_commit_is_stored_whole_when_sent_again(monkeypatch):
    first, second = talk("First", "Write to ana@corp.example")
    thread = deliver([first])

    def full_disk(self):
        raise OperationalError("database or disk is full")

    with monkeypatch.context() as patch, pytest.raises(OperationalError):
        patch.setattr(stats.Adjustment, "save", full_disk)
        ingest(second)
    assert Run.objects.count() == 1
    ingest(second)

    monkeypatch.setattr("tracer.store.content._remembered.get", lambda key: None)
    assert door.open_thread(thread).recordings[1].input.messages[0].text == "Write to ‹email 1›"


@pytest.mark.parametrize("body", [b"", b"not zstd", wire.pack_batch(wire.Batch(99, []))])
def test_what_is_not_a_batch_is_refused(body):
    with pytest.raises(RefusalError, match="batch"):
        ingest(body)


def test_batches_past_a_limit_are_refused(monkeypatch):
    [one], [two] = map(parts, [*talk("One"), *talk("Two")])
    monkeypatch.setattr(limits, "RUNS_PER_BATCH", 1)
    with pytest.raises(TooLargeError):
        ingest(batch(one, two))

    one.seq = limits.EVENTS_PER_RUN
    assert ingest(batch(one)).rejected == 1
    assert not Run.objects.exists()


def test_odd_text_in_names_and_messages_is_stored_and_found():
    text = "nul\0here lone\ud800half 电话"
    [body] = talk(text, name="odd\0" + "x" * 300, tags=["a\0b"], metadata={"k\0": "v\ud800"})
    thread = deliver([body])

    assert raw.recordings(thread)[0].input.messages[0].text == text
    assert questions(q="lone half") == ["nul␀here lone\ufffdhalf 电话"]
    assert questions(agent="odd\0") == []


def test_the_queries_of_a_repeated_batch_do_not_grow_with_its_runs():
    def queries(count):
        bodies = [talk(f"Question {number}")[0] for number in range(count)]
        body = batch(*(parts(each)[0] for each in bodies), like=bodies[0])
        with CaptureQueriesContext(connection) as first:
            ingest(body)
        return sum('"store_' in query["sql"] for query in first)

    queries(1)
    assert queries(12) == queries(2)


def test_listeners_hear_of_a_run_only_after_the_commit(django_capture_on_commit_callbacks):
    heard = []

    def listen(changes, **_):
        heard.extend((each.run, each.ended) for each in changes)

    runs_changed.connect(listen)
    start, end = split(talk("Hello")[0], 2)
    with django_capture_on_commit_callbacks(execute=True):
        deliver([start, end, end])
        assert heard == []

    run_id = Run.objects.get().id
    assert heard == [(run_id, False), (run_id, True)]


@pytest.mark.parametrize("verdict_first", [True, False])
def test_the_runners_verdict_outranks_the_events_in_either_order(verdict_first):
    thread = threads.create("support")
    run, body = work(thread, "Hello")
    steps = [lambda: runs.settle(run.id, "blocked", "It dialled out.", "geo"), lambda: ingest(body)]
    for step in steps if verdict_first else steps[::-1]:
        step()

    assert not runs.settle(run.id, "failed")
    [row] = door.open_thread(thread).rows
    assert (row.run.status, row.outcome) == ("blocked", "Blocked in geo")
    assert (row.stop_reason, row.summary.answer) == ("It dialled out.", "Done.")
    assert stats.collect().total.runs == 1


def test_running_starts_only_a_queued_run():
    run, body = work(threads.create("support"), "Hello")
    assert runs.settle(run.id, "running")
    ingest(body)

    assert not runs.settle(run.id, "running")
    assert runs.get(run.id[:8].upper()).status == "completed"


def test_a_silent_outside_run_is_abandoned_and_revives_with_its_next_event():
    start, end = split(talk("Hello")[0], 2)
    thread = deliver([start])
    assert runs.abandon_silent() == 0
    Run.objects.update(updated=timezone.now() - timedelta(hours=2))

    assert runs.abandon_silent() == 1
    [row] = door.open_thread(thread).rows
    assert (row.outcome, row.summary.spans) == ("Abandoned", len(raw.recordings(thread)[0].spans))

    ingest(end)
    [row] = door.open_thread(thread).rows
    assert (row.run.status, row.stop_reason) == ("completed", "")
    assert stats.collect().total.runs == 1
