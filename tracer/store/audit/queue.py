"""Finds and counts items across threads, leaks first."""

import datetime as dt
from collections import Counter
from dataclasses import dataclass, field, replace

from django.db.models import Count, QuerySet

from tracer.errors import InvalidError
from tracer.store.audit.models import Item, Kind
from tracer.store.models import storable

_COUNTED = ("kind", "state", "type", "agent")


@dataclass(frozen=True)
class Filters:
    kind: str = ""
    state: str = ""
    type: str = ""
    agent: str = ""
    middleware: str = ""
    reached: str = ""
    fingerprint: str = ""
    since: dt.date | None = None
    until: dt.date | None = None
    """Days in UTC. Both ends are included."""
    replays: bool = False
    """List the items of replays in the place of those of real conversations."""


@dataclass
class Counts:
    """For each filter, what each of its choices would find, given the other filters."""

    total: int = 0
    by: dict[str, Counter[str]] = field(default_factory=lambda: {n: Counter() for n in _COUNTED})


def matching(filters: Filters) -> QuerySet[Item]:
    f = filters
    if f.since and f.until and f.since > f.until:
        raise InvalidError.about("until", "The period ends before it starts.")
    # `replay=False` would be spelled `NOT replay`, for which SQLite uses no index.
    found = Item.objects.filter(replay__in=[f.replays])
    for name in ("state", "type", "agent", "middleware", "fingerprint"):
        if wanted := getattr(f, name):
            found = found.filter(**{name: storable(wanted)})
    if f.kind:
        found = found.filter(kind=Kind.named(f.kind))
    if f.reached:
        found = found.filter(reached__contains=f.reached)
    if f.since:
        found = found.filter(updated__gte=dt.datetime.combine(f.since, dt.time.min, dt.UTC))
    if f.until:
        found = found.filter(seen__lte=dt.datetime.combine(f.until, dt.time.max, dt.UTC))
    return found.order_by("kind", "-updated", "-id")


def page(filters: Filters, offset: int, limit: int) -> list[Item]:
    return list(matching(filters)[offset : offset + limit])


def counts(filters: Filters) -> Counts:
    """In one query."""
    wider = matching(replace(filters, kind="", state="", type="", agent=""))
    found = Counts()
    for kind, *rest, number in wider.order_by().values_list(*_COUNTED).annotate(Count("id")):
        group = dict(zip(_COUNTED, (Kind(kind).code, *rest), strict=True))
        missed = {name for name in _COUNTED if getattr(filters, name) not in ("", group[name])}
        found.total += 0 if missed else number
        for name in _COUNTED:
            if group[name] and missed <= {name}:
                found.by[name][group[name]] += number
    return found
