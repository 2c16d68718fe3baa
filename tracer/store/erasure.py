"""Erases threads with their replays. Every table's rows about a thread cascade from its own."""

import re
from collections.abc import Container, Iterable, Iterator
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from tracer.store import dialect, door, holders, masking, stats, threads
from tracer.store.access import log
from tracer.store.models import ACTIVE, ErasedRun, Run, Thread
from tracer.store.signals import announce

_THREADS_A_TRANSACTION = 100


def erase(doomed: Iterable[Thread], actor: str, reason: str = "") -> list[str]:
    """Erase threads and their replays, and log each. Returns the ids of all that went."""
    ids = [thread.id for thread in doomed]
    erased: list[str] = []
    for start in range(0, len(ids), _THREADS_A_TRANSACTION):
        erased += _erase(ids[start : start + _THREADS_A_TRANSACTION], actor, reason)
    if erased:
        dialect.compact_index()
        dialect.scrub()
    return erased


def erase_value(value: str, actor: str, reason: str = "") -> list[str]:
    """Erase every thread that holds a value. The log does not get it, even through the reason."""
    return erase(threads_holding(value), actor, without_value(reason, value))


def without_value(reason: str, value: str) -> str:
    pattern = r"\s+".join(map(re.escape, value.split()))
    return re.sub(pattern, "‹the erased value›", reason, flags=re.IGNORECASE) if pattern else reason


def threads_holding(value: str) -> list[Thread]:
    """Every thread in whose raw text the value stands. It reads the whole store."""
    return list(holders.find(value))


def expire() -> int:
    """Erase the threads that have been still for `TRACER_RETENTION_DAYS`, if that is set."""
    if not (days := settings.TRACER_RETENTION_DAYS):
        return 0
    old = Thread.objects.filter(updated__lt=timezone.now() - timedelta(days=days))
    busy = Run.objects.filter(status__in=ACTIVE).values("thread__family")
    idle, count = old.exclude(family__in=busy).values_list("id", flat=True), 0
    while ids := list(idle[:_THREADS_A_TRANSACTION]):
        with transaction.atomic():
            threads.lock(ids)
            # Asked again under the lock, since a batch may have been stored in the meantime.
            count += len(_erase(list(idle.filter(id__in=ids)), "retention", f"After {days} days"))
    if count:
        dialect.scrub()  # It may erase every minute: too often to rewrite the search index too.
    return count


@transaction.atomic
def _erase(ids: list[str], actor: str, reason: str) -> list[str]:
    locked = threads.lock(ids)
    kin = {thread.id: thread for thread in Thread.objects.filter(family__in=locked)}
    gone: dict[str, Thread] = {}
    entries = []
    for thread in (kin[id_] for id_ in ids if id_ in kin):
        if new := [each for each in _with_replays(thread, kin) if each.id not in gone]:
            gone |= {each.id: each for each in new}
            entries.append((thread.id, door.text(thread, reason), {"replays": len(new) - 1}))
    runs = list(Run.objects.filter(thread__in=gone))
    tallies = stats.Adjustment()
    for run in runs:
        run.thread = gone[run.thread_id]
        tallies.withdraw(run)
    ErasedRun.objects.bulk_create([ErasedRun(id=run.id) for run in runs], ignore_conflicts=True)
    for family in {thread.family for thread in gone.values()} - gone.keys():
        _forget_secrets(kin[family], [each for each in kin.values() if each.family == family], gone)
    Thread.objects.filter(id__in=gone).delete()
    tallies.save()
    for subject, masked, details in entries:
        log.append(actor, "erase", subject, masked, details)
    announce(*{run.thread_id: run for run in runs}.values())
    return list(gone)


def _with_replays(thread: Thread, kin: dict[str, Thread]) -> Iterator[Thread]:
    level = {thread.id: thread}
    while level:
        yield from level.values()
        level = {id_: each for id_, each in kin.items() if each.origin_id in level}


def _forget_secrets(original: Thread, family: list[Thread], gone: Container[str]) -> None:
    """Drop from a family's masks the values that only the replays which are going hold."""
    masks = masking.of(original)
    if theirs := holders.secrets_in([each for each in family if each.id in gone], masks):
        theirs -= holders.secrets_in([each for each in family if each.id not in gone], masks)
        masking.set_secrets(original, (each for each in masks.secrets if each not in theirs))
        original.save(update_fields=["secrets"])
