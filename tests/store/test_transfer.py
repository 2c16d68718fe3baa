import datetime as dt
import json
from base64 import b64encode
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage

from tests.store.stored import (
    ADMIN,
    EMAIL,
    deliver,
    everything_shown,
    parts,
    pii,
    questions,
    redactor,
    replay,
    split,
    store,
    talk,
)
from tests.support.script import calls
from tracer import limits
from tracer.errors import ForbiddenError, InvalidError, TooLargeError
from tracer.recording import codec
from tracer.store import door, erasure, notes, raw, threads
from tracer.store.access import log
from tracer.store.access.roles import Actor
from tracer.store.models import Thread
from tracer.store.transfer import notation
from tracer.store.transfer.exporting import export
from tracer.store.transfer.importing import import_thread

pytestmark = pytest.mark.django_db
TEXT = f"I am Quillon, {EMAIL}. " + "Long enough to be stored apart. " * 8
MASKED = TEXT.replace("Quillon", "‹name 1›").replace(EMAIL, "‹email 1›")


def raw_file(thread):
    return export(thread, ADMIN, replayable=True, reason="A bug report")


def payloads(recordings):
    def read(snapshot):
        return snapshot and dict(snapshot)

    return [[(s.name, read(s.input), read(s.output)) for s in run.spans] for run in recordings]


def test_a_masked_file_holds_no_raw_value_and_no_digest_of_one():
    bodies = talk(TEXT, "Thanks", middleware=[redactor("Quillon"), pii()])
    thread = deliver(bodies)
    notes.add(threads.runs(thread)[0], "Ask Quillon", "ana")

    text = export(thread, Actor("dev", "developer")).decode()

    assert MASKED in text
    assert "Quillon" not in text and EMAIL not in text
    telling = [key for key, blob in parts(bodies[0])[0].blobs.items() if EMAIL.encode() in blob]
    assert telling and not any(b64encode(key).decode() in text for key in telling)
    assert log.entries("export")[0].details == {"replayable": False}


def test_a_masked_file_imports_as_it_was_shown_and_says_that_it_cannot_be_replayed():
    thread = store(TEXT, "Thanks", middleware=[redactor("Quillon"), pii()])

    copy = door.open_thread(import_thread(export(thread, ADMIN)))

    assert payloads(copy.recordings) == payloads(door.open_thread(thread).recordings)
    assert copy.rows[0].findings == []
    assert "masked" in copy.recordings[0].start.unreplayable


def test_a_replayable_file_takes_the_reveal_permission_and_a_reason():
    thread = store("Hello")
    with pytest.raises(ForbiddenError):
        export(thread, Actor("dev", "developer"), replayable=True, reason="Curious")
    with pytest.raises(InvalidError):
        export(thread, ADMIN, replayable=True, reason=" ")

    assert log.entries("export") == []


def test_a_replayable_file_keeps_values_masks_inherited_runs_and_notes():
    odd = {
        "big": 2**64 + 1,
        "odd": "\0\ud800" * 200,
        "$bytes": {"$x": b"\xff"},
        "inf": float("inf"),
    }
    replies = [calls("lookup", {"query": "tea"}), AIMessage("Done", additional_kwargs=odd)]
    origin = store(TEXT, middleware=[redactor("Quillon")])
    thread = replay(origin, "Is Quillon there?", inherited=1, replies=replies)
    notes.add(threads.runs(thread)[1], "Odd", "ana")
    notes.tag(threads.runs(thread)[1], "bug")
    expected, data = payloads(raw.recordings(thread)), raw_file(thread)
    erasure.erase([origin], "ana")

    copy = import_thread(data)

    assert payloads(raw.recordings(copy)) == expected
    assert "Quillon" not in everything_shown(copy)
    assert questions(tag="bug") == ["Is ‹name 1› there?"]
    assert [note.text for note in door.notes(threads.runs(copy)[1])] == ["Odd"]


def test_a_live_run_is_exported_without_its_held_text_and_imports_as_abandoned():
    start, _ = split(talk("I am Quillon", middleware=[redactor("Quillon")])[0], 3)
    data = export(deliver([start]), ADMIN)

    assert b"Quillon" not in data
    assert threads.runs(import_thread(data))[0].status == "abandoned"


def test_one_file_is_one_thread_however_it_was_saved():
    data = export(store("退款", middleware=[pii()]), ADMIN)
    pretty = json.dumps(json.loads(data), indent=2, sort_keys=True).replace("\n", "\r\n")
    forms = [data, pretty.encode(), data.decode().encode("utf-8-sig"), pretty.encode("utf-16")]

    assert len({import_thread(form) for form in forms}) == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: file.update(format="other"), "not an exported thread"),
        (lambda file: file.update(version=2), "version 1"),
        (lambda file: file.pop("runs"), "runs"),
        (lambda file: file["runs"][0].update(status="fine"), r"runs\[0\].status"),
        (lambda file: file["runs"][0]["events"].append([3]), r"runs\[0\].events"),
        (lambda file: file["content"]["values"].update(AAAA={"$nope": 1}), "malformed"),
        (lambda file: next(iter(file["agents"].values())).update(name="x"), "altered"),
    ],
)
def test_a_damaged_file_is_refused_by_its_cause_and_stores_nothing(change, cause):
    file = json.loads(export(store("Hello"), ADMIN))
    change(file)

    with pytest.raises(InvalidError, match=cause):
        import_thread(json.dumps(file).encode())
    assert Thread.objects.count() == 1


@pytest.mark.parametrize("data", [b"", b"[]", b"\xff\xfe\x00", b'{"a":' + b"[" * 100_000])
def test_what_is_not_json_is_refused(data):
    with pytest.raises(InvalidError, match="cannot be imported"):
        import_thread(data)


def test_a_file_past_the_limit_is_refused(monkeypatch):
    thread = store("Hello")
    data = export(thread, ADMIN)
    monkeypatch.setattr(limits, "IMPORT_BYTES", len(data) - 1)

    with pytest.raises(TooLargeError):
        import_thread(data)


keys = st.text() | st.sampled_from(["$bytes", "$object", "$"])
scalars = st.none() | st.integers() | st.floats() | st.binary() | st.text(st.characters())
values = st.recursive(
    scalars | st.sampled_from([dt.date(2030, 1, 2), Decimal("1.10"), "\ud800"]),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner)
        | st.dictionaries(keys | st.integers(), inner, max_size=3)
    ),
    max_leaves=8,
)


@given(values)
@settings(derandomize=True, deadline=None, database=None)
def test_any_recorded_value_survives_json(value):
    spelled = json.dumps(notation.to_json(codec.pack(value)), allow_nan=False)

    assert repr(codec.unpack(notation.from_json(json.loads(spelled)))) == repr(value)


def test_text_that_waits_for_lost_events_waits_in_the_imported_thread_too():
    [body] = talk(TEXT, middleware=[redactor("Quillon")])
    first, _, last = split(body, 2, len(parts(body)[0].events) - 2)
    thread = deliver([first, last])

    assert "Quillon" not in everything_shown(import_thread(raw_file(thread)))
