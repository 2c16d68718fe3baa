"""Reads an exported file into a thread of its own, the same way that ingest would."""

from datetime import datetime

import msgspec
from django.db import transaction
from django.utils import timezone

from tracer.analysis.privacy.masks import Secret
from tracer.errors import InvalidError
from tracer.recording import wire
from tracer.recording.codec import from_utf8
from tracer.recording.values import Digest
from tracer.store import annotations, bulk, code, keys, masking, threads
from tracer.store.models import ACTIVE, EPOCH, Note, Run, Status, Thread, storable
from tracer.store.revision import Revision
from tracer.store.sealing import seal_text
from tracer.store.transfer import file


def import_thread(data: bytes) -> Thread:
    """All or nothing. The same file again, however it was saved, gives the same thread."""
    read = file.read(data)
    try:
        content = read.content.as_blobs()
        secrets = [Secret(from_utf8(s.value), s.type, s.number) for s in read.secrets]
    except ValueError as error:
        raise InvalidError(f"The file cannot be imported: {error}.") from None
    # Descriptions are shared between threads, so a file must not put one under another's digest.
    if any(file.agent_digest(agent) != digest for digest, agent in read.agents.items()):
        raise InvalidError("The file cannot be imported: an agent's description has been altered.")
    with transaction.atomic():
        key = keys.check().new_thread_key()
        id_ = keys.keyed_hash(
            b"import", msgspec.json.encode(msgspec.to_builtins(read), order="sorted")
        ).hex()
        fields = {"agent": storable(read.agent), "family": id_, "outside": True, "key": key}
        thread, created = Thread.objects.get_or_create(id=id_, defaults=fields)
        if created:
            masking.set_secrets(thread, secrets)
            code.save({digest: wire.encode(agent) for digest, agent in read.agents.items()})
            _fill(thread, read.runs, content)
    return thread


def _fill(thread: Thread, sources: list[file.FileRun], content: dict[Digest, bytes]) -> None:
    runs = [_run(thread, source) for source in sources]
    bulk.insert(runs)
    Note.objects.bulk_create(
        Note(
            run=run,
            author=storable(note.author),
            created=_past(note.created),
            text=seal_text(thread, note.text),
        )
        for run, source in zip(runs, sources, strict=True)
        for note in source.notes
    )
    revision = Revision({thread.id: thread}, runs)
    for run, source in zip(runs, sources, strict=True):
        events = [msgspec.Raw(wire.encode(each)) for each in source.events]
        gap = len(events) if source.gap is None else source.gap
        revision.touch(run)
        revision.add(run, 0, events[:gap], content)
        revision.add(run, gap + 1, events[gap:], {})
        content = {}
    revision.save()


def _run(thread: Thread, source: file.FileRun) -> Run:
    run = threads.next_run(thread)
    unfinished = source.status in ACTIVE
    run.status, run.settled = Status.ABANDONED if unfinished else source.status, True
    reason = "It had not ended when it was exported." if unfinished else source.stop_reason
    run.stop_reason = seal_text(thread, reason)
    run.stop_middleware = storable(source.stop_middleware)
    run.stack_name, run.author = storable(source.stack_name), storable(source.author)
    run.started = _past(source.started)
    annotations.set_tags(run, (storable(" ".join(tag.split())) for tag in source.tags))
    return run


def _past(time: datetime) -> datetime:
    return max(EPOCH, min(time, timezone.now()))
