import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from tests.store.stored import deliver, parts, split, store, talk, work
from tests.support.waiting import until
from tracer.store import content, door, erasure, keys, masking, raw, runs, stats, threads
from tracer.store.gathering import Gathering
from tracer.store.ingest import ingest
from tracer.store.models import Run
from tracer.store.revision import Revision


def at_once(work, items):
    def on_its_own_connection(item):
        try:
            return work(item)
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(on_its_own_connection, items))


@pytest.fixture
def apart(transactional_db, monkeypatch):
    """No batch shares a transaction, as if each came to a web process of its own."""
    monkeypatch.setattr("tracer.store.ingest.SMALL", 0)
    threads.create("makes the key")


def test_batches_that_race_for_one_thread_lose_and_double_nothing(apart):
    bodies = talk(*(f"Write to user{number}@corp.example" for number in range(4)))

    at_once(ingest, [each for body in bodies for each in split(body, 2, 4) * 2])

    shown = door.open_thread(Run.objects.first().thread)
    assert [run.events for run in shown.runs] == [len(parts(body)[0].events) for body in bodies]
    assert [run.number for run in shown.runs] == [1, 2, 3, 4]
    assert sorted(row.summary.question for row in shown.rows) == [
        f"Write to ‹email {number}›" for number in (1, 2, 3, 4)
    ]
    assert stats.collect().total.runs == 4


@pytest.fixture
def meanwhile(apart, monkeypatch):
    """Do something once, between a batch's first reading and its transaction."""

    def arrange(work):
        def analyse(revision):
            monkeypatch.setattr(Revision, "analyse", usual)
            usual(revision)
            assert not connection.in_atomic_block
            work()

        usual = Revision.analyse
        monkeypatch.setattr(Revision, "analyse", analyse)

    return arrange


def test_a_thread_that_another_batch_makes_meanwhile_gets_both_runs(meanwhile):
    first, second = talk("To ana@corp.example", "To bo@corp.example")
    meanwhile(lambda: ingest(first))

    rows = door.open_thread(deliver([second])).rows

    assert [row.summary.question for row in rows] == ["To ‹email 1›", "To ‹email 2›"]
    assert stats.collect().total.runs == 2


def test_a_run_that_is_stored_and_erased_meanwhile_stays_erased(meanwhile):
    [body] = talk("Hello")
    meanwhile(lambda: erasure.erase([deliver([body])], "ana"))

    ingest(body)

    assert not Run.objects.exists()


def test_a_new_run_is_kept_when_its_thread_is_erased_meanwhile(meanwhile):
    first, second = talk("First", "Second")
    thread = deliver([first])
    meanwhile(lambda: erasure.erase([thread], "ana"))

    ingest(second)

    assert [run.id for run in Run.objects.all()] == [parts(second)[0].run]


def test_a_thread_is_not_stored_under_a_key_that_was_rotated_meanwhile(meanwhile, settings):
    def rotate():
        keys.rotate(phrase := keys.new_phrase())
        settings.TRACER_KEY = phrase

    meanwhile(rotate)

    thread = store("Hello")

    assert len(keys.data_key(thread)) == 32


def test_replays_that_end_together_never_give_two_values_one_mask(apart):
    origin = store("Hello")
    replays = [threads.create("support", origin=origin) for _ in range(6)]

    at_once(ingest, [work(each, f"I am u{each.id}@corp.example")[1] for each in replays])

    assert sorted(secret.number for secret in masking.current(origin).secrets) == [1, 2, 3, 4, 5, 6]


def test_messages_queued_together_get_consecutive_numbers(apart):
    thread = threads.create("support")

    queued = at_once(lambda text: runs.queue(threads.get(thread.id), text=text), "abcdefgh")

    assert sorted(run.number for run in queued) == [1, 2, 3, 4, 5, 6, 7, 8]


def test_what_a_process_remembers_is_topped_up_with_what_another_wrote(apart, monkeypatch):
    first, second = talk("First", "Second")
    thread = deliver([first])
    with monkeypatch.context() as other_process:
        other_process.setattr(content, "_remembered", type(content._remembered)(0))
        deliver(split(second, 2, 4))

    assert [each.input.messages[0].text for each in raw.recordings(thread)] == ["First", "Second"]


def test_callers_that_wait_share_the_next_turn_and_not_each_others_faults():
    groups, release = [], threading.Event()

    def invert(numbers):
        groups.append(sorted(numbers))
        release.wait()
        return [1 / number for number in numbers]

    gathering = Gathering(invert)
    with ThreadPoolExecutor(4) as pool:
        first = pool.submit(gathering.submit, 1)
        until(lambda: groups, "the first turn")
        zero, two, four = (pool.submit(gathering.submit, number) for number in (0, 2, 4))
        until(lambda: len(gathering._waiting) == 3, "the others to queue")
        release.set()

    assert groups[:2] == [[1], [0, 2, 4]]
    assert (first.result(), two.result(), four.result()) == (1, 0.5, 0.25)
    assert isinstance(zero.exception(), ZeroDivisionError)
