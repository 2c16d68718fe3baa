"""Takes a batch from capture, all or nothing. Any batch may come twice, late or in part."""

from contextlib import suppress
from typing import NamedTuple

from django.db import transaction

from tracer import limits
from tracer.errors import RefusalError, TooLargeError
from tracer.recording import wire
from tracer.recording.wire import Batch, Part, Receipt
from tracer.store import code, losses
from tracer.store.gathering import Gathering
from tracer.store.homes import Homes, OvertakenError
from tracer.store.models import Run
from tracer.store.revision import Revision

SMALL = 32 * 1024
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
    return _together.submit(delivery) if len(body) <= SMALL else _store([delivery])[0]


def _fits(part: Part) -> bool:
    return part.seq + len(part.events) <= limits.EVENTS_PER_RUN


def _store(deliveries: list[_Delivery]) -> list[Receipt]:
    while True:
        with suppress(OvertakenError):
            return _attempt(deliveries)


_together = Gathering(_store)


def _attempt(deliveries: list[_Delivery]) -> list[Receipt]:
    receipts = [Receipt(len(batch.parts) - len(parts)) for batch, parts in deliveries]

    def add(runs: dict[str, Run]) -> None:
        for (_, parts), receipt in zip(deliveries, receipts, strict=True):
            for part in parts:
                if run := runs.get(part.run):
                    receipt.rejected += revision.add(run, part.seq, part.events, part.blobs)

    homes = Homes(part for _, parts in deliveries for part in parts)
    code.save({key: each for batch, _ in deliveries for key, each in batch.agents.items()})
    revision = Revision(homes.new, homes.firsts.values())
    add(homes.firsts)
    revision.analyse()
    with transaction.atomic():
        locked, others = homes.lock()
        revision.open(locked, others.values())
        add(others)
        for (batch, _), receipt in zip(deliveries, receipts, strict=True):
            losses.count(batch.id, batch.dropped, receipt.rejected)
        revision.save()
    runs = homes.firsts | others
    for (_, parts), receipt in zip(deliveries, receipts, strict=True):
        lacking = (part for part in parts if part.run not in runs or runs[part.run].lacking)
        receipt.forget = sorted({part.thread for part in lacking})
    return receipts
