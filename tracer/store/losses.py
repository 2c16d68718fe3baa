"""Counts what never made it into the store, so that the loss can be shown."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Max, Sum

from tracer.store import keys
from tracer.store.models import Loss, new_id


@dataclass(frozen=True)
class Losses:
    dropped: int
    """Events that recorded programs gave up, because a queue or a spool was full."""
    rejected: int
    """Parts and events that arrived and could not be read."""
    latest: datetime | None

    def __bool__(self) -> bool:
        return self.latest is not None


def count(batch_id: str, dropped: int, rejected: int) -> None:
    """Count a batch's losses once, however often it is sent."""
    if dropped or rejected:
        name = keys.fingerprint(batch_id) if batch_id else new_id()
        loss = Loss(batch=name, dropped=dropped, rejected=rejected)
        Loss.objects.bulk_create([loss], ignore_conflicts=True)


def total() -> Losses:
    sums = Loss.objects.aggregate(
        dropped=Sum("dropped", default=0), rejected=Sum("rejected", default=0), latest=Max("at")
    )
    return Losses(**sums)
