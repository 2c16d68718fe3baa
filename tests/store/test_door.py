from itertools import combinations

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from langchain.agents.middleware import before_model

from tests.store.stored import (
    EMAIL,
    batch,
    deliver,
    everything_shown,
    parts,
    pii,
    place_of,
    questions,
    redactor,
    replay,
    split,
    store,
    talk,
    work,
)
from tests.support.script import calls
from tracer.analysis.privacy.hold import HELD
from tracer.errors import InvalidError, NotFoundError
from tracer.recording.events import SpanStart
from tracer.store import door, notes, raw, runs, threads
from tracer.store.audit.threads import Audit
from tracer.store.ingest import ingest
from tracer.store.models import Run, Thread

pytestmark = pytest.mark.django_db


def test_a_detected_value_is_masked_everywhere_and_kept_for_replay():
    thread = store(
        f"Write to {EMAIL}",
        middleware=[pii()],
        replies=[calls(EMAIL, {"query": EMAIL}), f"Wrote to {EMAIL}."],
        label=EMAIL,
        tags=[EMAIL],
        metadata={"user": EMAIL},
    )
    [run] = threads.runs(thread)
    notes.add(run, f"Ask {EMAIL}", "ana")
    notes.tag(run, f"for {EMAIL}")
    runs.settle(run.id, "failed", f"No such user: {EMAIL}")

    assert EMAIL not in everything_shown(thread)
    [row] = door.rows([runs.get(run.id)])
    assert (row.summary.question, row.label) == ("Write to ‹email 1›", "‹email 1›")
    assert raw.recordings(thread)[0].input.messages[0].text == f"Write to {EMAIL}"


def test_a_name_redacted_in_a_later_run_is_masked_in_earlier_ones_and_gone_from_search():
    bodies = talk(
        "Quillon cannot sign in",
        "Still not",
        "Now Quillon",
        middleware=[redactor("Quillon", "Now")],
    )
    thread = deliver(bodies[:1])
    assert questions(q="quillon") == ["Quillon cannot sign in"]

    deliver(bodies)

    assert "Quillon" not in everything_shown(thread)
    assert questions(q="quillon") == []
    assert questions(q="cannot sign") == ["‹name 1› cannot sign in"]


def test_content_that_comes_after_all_its_events_is_masked_too():
    [body] = talk("I am Quillon", middleware=[redactor("Quillon")])
    [part] = parts(body)
    part.blobs = {}

    thread = deliver([batch(part, like=body), body])

    assert "Quillon" not in everything_shown(thread)
    assert questions() == ["I am ‹name 1›"]


def test_a_live_runs_message_waits_for_the_hooks_that_could_redact_it():
    [body] = talk("I am Quillon", middleware=[redactor("Quillon")])
    hook = place_of(body, lambda event: type(event) is SpanStart)
    model = place_of(body, lambda event: type(event) is SpanStart and event.kind == "model")
    before, during, _ = split(body, hook + 1, model + 1)

    thread = deliver([before])
    assert "Quillon" not in everything_shown(thread)
    assert questions() == [HELD]
    assert questions(q="quillon") == []
    assert door.open_thread(thread).rows[0].summary.now == "In names.before_model"

    ingest(during)
    assert "Quillon" not in everything_shown(thread)
    assert questions() == ["I am ‹name 1›"]


def test_text_waits_for_events_that_are_late_even_if_the_run_has_ended():
    [body] = talk(f"I am Quillon, {EMAIL}", middleware=[redactor("Quillon")])

    for gap in combinations(range(len(parts(body)[0].events)), 2):
        with transaction.atomic():
            first, late, last = split(body, *gap)
            thread = deliver([first, last])
            audit = Audit(thread)
            paths = repr([audit.path(line) for line in audit.values])
            assert "Quillon" not in everything_shown(thread) + paths, gap
            assert questions(q="quillon") == [], gap

            ingest(late)
            assert questions() == ["I am ‹name 1›, ‹email 1›"], gap
            assert HELD not in everything_shown(thread), gap
            transaction.set_rollback(True)


def test_the_message_of_a_run_that_died_in_its_first_hook_stays_held():
    thread = threads.create("support")
    run, body = work(thread, "I am Quillon", middleware=[redactor("Quillon")])
    ingest(split(body, place_of(body, lambda event: type(event) is SpanStart) + 1)[0])
    runs.settle(run.id, "abandoned")
    ingest(work(thread, "Hello again")[1])

    assert "Quillon" not in everything_shown(thread)
    assert questions() == ["Hello again", HELD]


def test_a_thread_opened_before_a_batch_does_not_show_that_batch_with_old_masks():
    [body] = talk("I am Quillon", middleware=[redactor("Quillon")])
    start, rest = split(body, 1)
    shown = door.open_thread(deliver([start]))

    ingest(rest)

    assert shown.recordings[0].spans == []
    assert shown.recordings[0].input.messages[0].text == HELD


def test_a_replay_shares_its_origins_masks_in_both_directions():
    origin = store(f"Quillon and Brightwater: {EMAIL}", middleware=[redactor("Quillon")])
    text = f"Quillon and Brightwater: new@corp.example {EMAIL}"
    again = replay(origin, text, middleware=[redactor("Brightwater")])

    assert questions(replays="1") == [
        "‹name 1› and ‹name 2›: ‹email 2› ‹email 1›",
        "‹name 1› and ‹name 2›: ‹email 1›",
    ]
    assert "Quillon" not in everything_shown(again)
    assert questions(q="brightwater", replays="1") == []


def test_a_replay_of_a_replay_shows_the_runs_that_it_inherits():
    origin = store("One", "Two", "Three")
    second = replay(origin, "Third", inherited=2)
    shown = door.open_thread(replay(second, "Fourth", inherited=3))

    asked = [each.input.messages[0].text for each in shown.recordings]
    assert asked == ["One", "Two", "Third", "Fourth"]
    assert [run.number for run in shown.runs] == [1, 2, 3, 4]
    assert len(threads.runs(replay(second, "Second", inherited=1))) == 2


def test_source_code_that_spells_out_a_secret_is_masked():
    @before_model
    def guard(state, runtime):
        last = state["messages"][-1]
        text = last.text.replace("Quillon", "[REDACTED_NAME]")
        return {"messages": [last.model_copy(update={"content": text})]}

    store("I am Quillon", middleware=[guard])

    source = door.latest_code(["support"])["support"].stack[0].hooks["before_model"].source
    assert 'replace("‹name 1›"' in source


def test_lists_and_long_threads_take_a_constant_number_of_queries():
    def queries(thread):
        with CaptureQueriesContext(connection) as made:
            assert all(each.answer for each in door.open_thread(thread).recordings)
            assert door.rows(Run.objects.all())
        return len(made)

    few = queries(store("One"))
    assert queries(store(*"abcdefgh")) == few


def test_notes_and_agents_take_a_constant_number_of_queries():
    def queries(*names):
        [run] = threads.runs(store("Hello"))
        for name in names:
            store("Hello", name=name)
            notes.add(run, name, "ana")
        with CaptureQueriesContext(connection) as made:
            assert len(door.notes(run)) == len(names)
            assert door.latest_code(names).keys() == set(names)
        return len(made)

    assert queries("one") == queries(*"abcde")


def test_a_thread_is_found_by_a_unique_prefix_of_its_id():
    key = threads.create("support").key
    for id_ in ("abcd1" + "0" * 27, "abcd2" + "0" * 27):
        Thread.objects.create(id=id_, family=id_, key=key)

    assert threads.get(" ABCD2 ").id == "abcd2" + "0" * 27
    with pytest.raises(InvalidError, match="More than one"):
        threads.get("abcd")
    for typed in ("abcd3", "", "%", "\0"):
        with pytest.raises(NotFoundError):
            threads.get(typed)
