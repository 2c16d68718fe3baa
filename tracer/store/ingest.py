"""Takes a batch from capture, in one transaction. Any batch may come twice, late or in part."""

from collections.abc import Iterable

from django.db import transaction

from tracer import limits
from tracer.errors import RefusalError, TooLargeError
from tracer.recording import wire
from tracer.recording.wire import Part, Receipt
from tracer.store import code, keys, losses, threads
from tracer.store.models import ErasedRun, Run, Thread, storable
from tracer.store.revision import Revision


def ingest(body: bytes) -> Receipt:
    """Store a batch. Once this returns, its runs are durable, analysed and searchable."""
    try:
        batch = wire.unpack_batch(body)
    except wire.BatchTooLargeError as error:
        raise TooLargeError(str(error)) from error
    except wire.BadBatchError as error:
        raise RefusalError(str(error)) from error
    parts = [part for part in map(wire.read_part, batch.parts) if part and _fits(part)]
    if len({part.run for part in parts}) > limits.RUNS_PER_BATCH:
        raise TooLargeError(f"The batch has more than {limits.RUNS_PER_BATCH:,} runs.")
    rejected = len(batch.parts) - len(parts)
    with transaction.atomic():
        ring = keys.check()
        code.save(batch.agents)
        locked, runs = _find_runs(parts, ring)
        revision = Revision(locked, runs.values())
        kept = [part for part in parts if part.run in runs]
        for part in kept:
            rejected += revision.add(runs[part.run], part.seq, part.events, part.blobs)
        revision.save()
        losses.count(batch.id, batch.dropped, rejected)
    forget = {part.thread for part in parts if part.run not in runs or runs[part.run].lacking}
    return Receipt(rejected, sorted(forget))


def _fits(part: Part) -> bool:
    return part.seq + len(part.events) <= limits.EVENTS_PER_RUN


def _find_runs(parts: list[Part], ring: keys.Keys) -> tuple[dict[str, Thread], dict[str, Run]]:
    """Lock the parts' threads and read their runs, making those that are new."""
    first = {part.run: part for part in parts}
    homes = dict(Run.objects.filter(id__in=first).values_list("id", "thread"))
    strangers = _not_erased(first.keys() - homes.keys())
    new = {}
    for run_id in strangers:
        # The sender's id is a plain hash of a label, which may be someone's name.
        part = first[run_id]
        id_ = homes[run_id] = keys.fingerprint(f"thread {part.thread} {part.agent}")
        new[id_] = Thread(
            id=id_, family=id_, agent=storable(part.agent), outside=True, key=ring.new_thread_key()
        )
    Thread.objects.bulk_create([new[id_] for id_ in sorted(new)], ignore_conflicts=True)
    locked = threads.lock(homes.values())
    runs = {run.id: run for run in Run.objects.select_for_update(no_key=True).filter(id__in=homes)}
    for run in runs.values():
        run.thread = locked[run.thread_id]
    for run_id in first:
        if run_id in strangers and run_id not in runs and homes[run_id] in locked:
            runs[run_id] = threads.next_run(locked[homes[run_id]])
            runs[run_id].id = run_id
    return locked, runs


def _not_erased(run_ids: Iterable[str]) -> set[str]:
    wanted = set(run_ids)
    return wanted - set(ErasedRun.objects.filter(id__in=wanted).values_list("id", flat=True))
