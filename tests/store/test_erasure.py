from datetime import timedelta
from pathlib import Path

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone
from msgspec import Raw

from tests.store.stored import (
    ADMIN,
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
    store,
    talk,
    work,
)
from tests.support.script import calls
from tracer.analysis.privacy.redactions import Redactions
from tracer.errors import InvalidError
from tracer.recording import wire
from tracer.recording.events import SpanStart, Text
from tracer.store import dialect, erasure, masking, notes, runs, terms, threads
from tracer.store.access import log
from tracer.store.audit import reviews
from tracer.store.audit.models import Item, State
from tracer.store.ingest import ingest
from tracer.store.models import Run, Thread

pytestmark = pytest.mark.django_db


def test_erasing_a_thread_takes_its_replays_and_every_row_about_them():
    thread = store(f"Write to {EMAIL}", "x " * 40_000, middleware=[pii()])
    notes.add(threads.runs(thread)[0], "Odd", "ana")
    deepest = replay(replay(thread, "Again"), "And again")

    erased = erasure.erase([thread, deepest], "ana", f"{EMAIL} asked")

    assert len(erased) == 3
    models = [
        *apps.get_app_config("store").get_models(),
        *apps.get_app_config("audit").get_models(),
    ]
    left = {model.__name__ for model in models if model.objects.exists()}
    assert left == {"Keyring", "Code", "Tally", "ErasedRun"}
    [entry] = log.entries("erase")
    assert (entry.subject, entry.reason) == (thread.id, "‹email 1› asked")
    assert questions(q="write", replays="1") == []


@pytest.mark.django_db(transaction=True)
def test_an_erased_threads_key_is_gone_from_the_database():
    kept, thread = store("Hello"), store("Goodbye")

    erasure.erase([thread], "ana")

    if connection.vendor == "sqlite":
        file = Path(connection.settings_dict["NAME"])
        left = b"".join(each.read_bytes() for each in file.parent.glob(file.name + "*"))
    else:
        left = b"".join(Thread.objects.values_list("key", flat=True))
    assert bytes(kept.key) in left
    assert bytes(thread.key) not in left


def test_an_erased_threads_words_are_gone_from_the_pages_of_sqlites_index():
    store("Hello")
    erasure.erase([store("I am Quillon")], "ana")

    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            pages = b"".join(row[0] for row in cursor.execute("SELECT block FROM store_fts_data"))
        # A term may share its first letters with the one before it.
        kept, erased = (dialect._spell(terms.hashes([w]), "sqlite") for w in ("hello", "quillon"))
        assert kept[3:].encode() in pages
        assert erased[3:].encode() not in pages


def test_late_batches_do_not_bring_an_erased_thread_back():
    bodies = talk("Hello")
    working = threads.create("support")
    _, late = work(working, "Hello")
    erasure.erase([deliver(bodies), working], "ana")

    assert ingest(bodies[0]).forget == [parts(bodies[0])[0].thread]
    ingest(late)

    assert not Thread.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_conversation_that_goes_on_after_erasure_has_none_of_its_old_content():
    first, second = talk("Walnut", "Hazel")
    erasure.erase([deliver([first])], "ana")

    assert ingest(second).forget
    assert questions() == ["Hazel"]
    assert Run.objects.get().lacking


def test_erasing_a_replay_forgets_only_the_secrets_that_it_alone_held():
    origin = store("I am Quillon")
    again = replay(origin, f"I am Quillon, {EMAIL}", middleware=[redactor("Quillon")])

    erasure.erase([again], "ana")

    assert [secret.value for secret in masking.current(origin).secrets] == ["Quillon"]
    assert questions(replays="1") == ["I am ‹name 1›"]


def test_erasing_a_replay_does_not_release_a_thread_that_could_not_be_masked(monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(Redactions, "of", lambda *_: 1 / 0)
        origin = store("I am Quillon", middleware=[redactor("Quillon")])

    erasure.erase([replay(origin, EMAIL)], "ana")

    assert "Quillon" not in everything_shown(origin)


def test_a_thread_is_found_by_a_value_in_a_reply_that_was_cut_short():
    [body] = talk("Hello")
    [part] = parts(body)
    call = place_of(body, lambda event: type(event) is SpanStart)
    span = wire.read_events(part.events)[call].span
    part.events[call + 1 :] = [Raw(wire.encode(Text(span, each))) for each in ("Ask Qui", "llon ")]

    thread = deliver([batch(part, like=body)])

    assert erasure.threads_holding("Quillon") == [thread]


def test_threads_are_found_by_a_value_wherever_and_however_it_is_written():
    in_tool = store("Hi", replies=[calls("lookup", {"query": "AL@corp.example"}), "Done"])
    in_large = store("x " * 40_000 + "al@corp.example")
    in_note, in_queue = store("Hello"), threads.create("support")
    notes.add(threads.runs(in_note)[0], "From al@corp.example", "ana")
    runs.queue(in_queue, text="al@corp.example")
    in_review = store(EMAIL)
    item = Item.objects.get(thread=in_review)
    reviews.review([item.pk], State.FLAGGED, "Ask al@corp.example", ADMIN)
    card, name = store("Card 4111 1111 1111 1111"), store("用户Quillon说")
    store("val@corp.example, al@corp.example.org and the Quillons")

    def holding(value):
        return set(erasure.threads_holding(value))

    assert holding(" al@Corp.example ") == {in_tool, in_large, in_note, in_queue, in_review}
    assert holding("4111111111111111") == holding("4111-1111-1111-1111") == {card}
    assert holding("quillon") == {name}
    with pytest.raises(InvalidError):
        holding(" ")


def test_erasing_by_value_keeps_the_value_out_of_the_log():
    store("I am Quillon")
    store("Hello")

    assert len(erasure.erase_value("quillon", "ana", "Quillon asked")) == 1

    assert questions() == ["Hello"]
    assert log.entries("erase")[0].reason == "‹the erased value› asked"


def test_retention_is_off_until_set_and_spares_recent_and_busy_threads(settings):
    store("Old")
    runs.queue(store("Busy"))
    Thread.objects.update(updated=timezone.now() - timedelta(days=31))
    store("Recent")
    assert erasure.expire() == 0

    settings.TRACER_RETENTION_DAYS = 30

    assert erasure.expire() == 1
    assert set(questions(status="completed")) == {"Recent", "Busy"}


def test_retention_spares_a_run_that_is_stored_while_it_waits_for_the_lock(settings, monkeypatch):
    first, second = talk("Old", "New")
    deliver([first])
    Thread.objects.update(updated=timezone.now() - timedelta(days=31))
    settings.TRACER_RETENTION_DAYS = 30

    def overtaken(ids):
        monkeypatch.undo()
        ingest(second)
        return threads.lock(ids)

    monkeypatch.setattr(threads, "lock", overtaken)

    assert erasure.expire() == 0
    assert questions() == ["New", "Old"]


def test_retention_spares_a_thread_that_goes_on_while_others_are_erased(settings, monkeypatch):
    store("One"), store("Two")
    Thread.objects.update(updated=timezone.now() - timedelta(days=31))
    settings.TRACER_RETENTION_DAYS = 30
    monkeypatch.setattr(erasure, "_THREADS_A_TRANSACTION", 1)
    monkeypatch.setattr(erasure, "announce", lambda *_: runs.queue(Thread.objects.get()))

    assert erasure.expire() == 1
