"""Takes a batch from capture, all or nothing. Any batch may come twice, late or in part."""

from typing import NamedTuple

from django.db import transaction

from tracer import limits
from tracer.errors import RefusalError, TooLargeError
from tracer.recording import wire
from tracer.recording.wire import Batch, Part, Receipt
from tracer.store import bulk, code, keys, losses, threads
from tracer.store.gathering import Gathering
from tracer.store.models import ErasedRun, Run, Thread, storable
from tracer.store.revision import Revision

_SMALL = 32 * 1024
"""Live runs send many batches of this size, which share transactions. Others do not delay them."""


class _Delivery(NamedTuple):
    batch: Batch
    parts: list[Part]
    """Those that could be read."""


def ingest(body: bytes) -> Receipt:
    """Store a batch. Once this returns, its runs are durable, analysed and searchable."""
    try:
        batch = wire.unpack_batch(body)
    except wire.BatchTooLargeError as error:
        raise TooLargeError(str(error)) from error
    except wire.BadBatchError as error:
        raise RefusalError(str(error)) from error
    if len(batch.parts) > limits.RUNS_PER_BATCH:
        raise TooLargeError(f"The batch has more than {limits.RUNS_PER_BATCH:,} runs.")
    parts = [part for part in map(wire.read_part, batch.parts) if part and _fits(part)]
    delivery = _Delivery(batch, parts)
    return _together.submit(delivery) if len(body) <= _SMALL else _store([delivery])[0]


def _fits(part: Part) -> bool:
    return part.seq + len(part.events) <= limits.EVENTS_PER_RUN


def _store(deliveries: list[_Delivery]) -> list[Receipt]:
    receipts = [Receipt(len(batch.parts) - len(parts)) for batch, parts in deliveries]
    with transaction.atomic():
        locked, runs = _find_runs([part for _, parts in deliveries for part in parts])
        code.save({key: each for batch, _ in deliveries for key, each in batch.agents.items()})
        revision = Revision(locked, runs.values())
        for (batch, parts), receipt in zip(deliveries, receipts, strict=True):
            for part in parts:
                if run := runs.get(part.run):
                    receipt.rejected += revision.add(run, part.seq, part.events, part.blobs)
            losses.count(batch.id, batch.dropped, receipt.rejected)
        revision.save()
    for (_, parts), receipt in zip(deliveries, receipts, strict=True):
        lacking = (part for part in parts if part.run not in runs or runs[part.run].lacking)
        receipt.forget = sorted({part.thread for part in lacking})
    return receipts


_together = Gathering(_store)


def _find_runs(parts: list[Part]) -> tuple[dict[str, Thread], dict[str, Run]]:
    """Lock the parts' threads and read their runs, making those that are new."""
    by_run = {part.run: part for part in parts}
    homes = dict(Run.objects.filter(id__in=by_run).values_list("id", "thread"))
    strangers = _house([part for id_, part in by_run.items() if id_ not in homes])
    locked = threads.lock([*homes.values(), *strangers.values()])
    runs = {run.id: run for run in Run.objects.select_for_update(no_key=True).filter(id__in=by_run)}
    for run in runs.values():
        run.thread = locked[run.thread_id]
    for run_id, thread_id in strangers.items():
        if run_id not in runs and thread_id in locked:
            runs[run_id] = threads.next_run(locked[thread_id])
            runs[run_id].id = run_id
    return locked, runs


def _house(parts: list[Part]) -> dict[str, str]:
    """The thread of each run that has no row and was not erased, made if it is not there."""
    if not parts:
        return {}
    ring = keys.check()
    erased = set(ErasedRun.objects.filter(id__in=[part.run for part in parts]).values_list("id"))
    homes, new = {}, {}
    for part in (part for part in parts if (part.run,) not in erased):
        # The sender's id is a plain hash of a label, which may be someone's name.
        id_ = homes[part.run] = keys.fingerprint(f"thread {part.thread} {part.agent}")
        new[id_] = Thread(
            id=id_, family=id_, agent=storable(part.agent), outside=True, key=ring.new_thread_key()
        )
    bulk.insert([new[id_] for id_ in sorted(new)], if_absent=True)
    return homes
