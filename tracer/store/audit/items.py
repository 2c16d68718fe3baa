"""Turns the ledger's rows and a run's notices into the queue's items."""

from typing import Any

from tracer.analysis.privacy import leaks
from tracer.analysis.privacy.masks import Masks, Secret
from tracer.analysis.privacy.notices import Notice
from tracer.analysis.privacy.rows import Row
from tracer.analysis.privacy.spelling import displayable
from tracer.store import bulk, keys
from tracer.store.audit.models import Item, Kind, State
from tracer.store.models import Run, Thread, storable

_REVISED = ("kind", "updated", "middleware", "hook", "message", "strategy", "field", "reached")


def value_key(kind: str, number: int) -> str:
    """Names a value within its thread and that thread's replays, in a URL too."""
    return f"{kind}-{number}"


def notice_key(notice: Notice, place: int) -> str:
    """A policy is the same in every run, so a thread lists each omission once."""
    when = "" if notice.kind == "omission" else f"{notice.run} {place}"
    return f"{notice.kind}.{keys.fingerprint(f'{when} {notice.message}')[:16]}"


def of_value(thread: Thread, run: Run, secret: Secret, row: Row) -> Item:
    item = _item(thread, run, value_key(row.type, row.number), row.verdict, run=row.first.run)
    item.type, item.number = storable(row.type), row.number
    item.fingerprint = keys.fingerprint(secret.key)
    item.reached = " ".join([*row.reached, *["stream"] * row.streamed])
    item.field = storable(row.first.field)
    item.message = leaks.cause(row).why if row.verdict == "leak" else " ".join(row.unknown)
    for redaction in row.redactions[:1]:
        item.middleware, item.field = storable(redaction.name), storable(redaction.field)
        item.hook, item.strategy = redaction.hook, redaction.strategy
    return item


def of_notice(thread: Thread, run: Run, notice: Notice, place: int) -> Item:
    item = _item(thread, run, notice_key(notice, place), notice.kind, run=notice.run)
    item.middleware, item.hook = storable(notice.middleware), notice.hook
    item.message = notice.message
    return item


def masked(item: Item, masks: Masks) -> Item:
    item.message = displayable(masks.text(item.message))
    item.field = storable(masks.text(item.field))
    return item


def save(revised: list[Item]) -> None:
    """Add or revise items. One that was signed off is open again if it has got out further."""
    items: dict[tuple[str, str], Item] = {}
    for item in revised:
        item.seen = items.get((item.thread_id, item.key), item).seen
        items[item.thread_id, item.key] = item
    if escaped := {item.thread_id for item in items.values() if item.reached}:
        worse = [
            old.pk
            for old in Item.objects.filter(thread__in=escaped, state=State.ACCEPTED)
            if (new := items.get((old.thread_id, old.key), old)).reached
            and (new.kind, new.reached) != (old.kind, old.reached)
        ]
        if worse:
            Item.objects.filter(pk__in=worse).update(state=State.OPEN)
    key = ("thread_id", "key")
    # A run that arrives late may change in which one a value first came up.
    bulk.upsert([item for item in items.values() if item.type], key, (*_REVISED, "run"))
    bulk.upsert([item for item in items.values() if not item.type], key, _REVISED)


def withdraw_notices(thread_id: str, runs: list[int], standing: list[Item]) -> None:
    """Drop what late events or a new order of runs have disproved, unless someone reviewed it."""
    kinds = (Kind.BLOCK, Kind.DECISION)
    old = Item.objects.filter(thread=thread_id, run__in=runs, kind__in=kinds, reviews=None)
    kept = {item.key for item in standing}
    if gone := [pk for pk, key in old.values_list("pk", "key") if key not in kept]:
        Item.objects.filter(pk__in=gone).delete()


def _item(thread: Thread, latest: Run, key: str, code: str, /, **fields: Any) -> Item:
    return Item(
        thread_id=thread.id,
        key=key,
        agent=thread.agent,
        replay=thread.origin_id is not None,
        kind=Kind.named(code),
        seen=latest.started,
        updated=latest.started,
        **fields,
    )
