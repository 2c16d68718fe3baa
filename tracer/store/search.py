"""Finds runs, newest first, a page at a time."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from tracer import limits
from tracer.errors import InvalidError
from tracer.store import dialect, terms
from tracer.store.filters import Filters as Filters
from tracer.store.filters import moment
from tracer.store.models import EPOCH, Run, storable

_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class Page:
    items: list[Run]
    next: str
    """What to pass as `after` for the next page. Empty on the last."""


def find_runs(filters: Filters, after: str | None = None, limit: int = 50) -> Page:
    return _page(matching(filters), after, limit)


def find_latest_runs(filters: Filters, after: str | None = None, limit: int = 50) -> Page:
    """Of each thread, the last run that meets the filters."""
    later = matching(filters).filter(thread=OuterRef("thread"), number__gt=OuterRef("number"))
    return _page(matching(filters).filter(~Exists(later)), after, limit)


def finding_counts(filters: Filters) -> dict[str, int]:
    """How many runs have each finding, most first, whichever finding the filters ask for."""
    runs = matching(replace(filters, finding="")).exclude(codes="")
    counts: Counter[str] = Counter()
    for codes, count in runs.values_list("codes").annotate(Count("serial")):
        counts.update(dict.fromkeys(codes.split(), count))
    return dict(counts.most_common())


def matching(filters: Filters) -> QuerySet[Run]:
    """Every run that meets the filters, in no order."""
    f = filters
    columns = {
        "agent__iexact": storable(f.agent) or None,
        "stack_name__iexact": storable(f.stack) or None,
        "status": f.status or None,
        "outcome": storable(f.outcome) or None,
        "started__gte": moment(f.since) if f.since else None,
        "started__lt": moment(f.until) if f.until else None,
        "duration_us__gte": None if f.min_ms is None else f.min_ms * 1000,
        "duration_us__lte": None if f.max_ms is None else f.max_ms * 1000,
        "cost__gte": f.min_cost,
        "cost__lte": f.max_cost,
    }
    runs = Run.objects.filter(**{key: value for key, value in columns.items() if value is not None})
    if not f.replays:
        runs = runs.filter(replay=False)
    if facets := list(_facets(f)):
        runs = runs.filter(dialect.HasTerms(terms.hashes(facets)))
    return runs.filter(_text(f.q)) if f.q else runs


def _facets(f: Filters) -> Iterator[str]:
    if f.middleware or f.hook or f.effect:
        yield terms.facet("hook", f.middleware, f.hook, f.effect)
    if f.finding:
        yield terms.facet("finding", f.finding, f.middleware)
    if f.metadata:
        yield terms.facet("metadata", *f.metadata.split("=", 1))
    for kind, value in (("model", f.model), ("tool", f.tool), ("jump", f.jump), ("tag", f.tag)):
        if value:
            yield terms.facet(kind, value)


def _text(typed: str) -> Q:
    words = terms.words(typed)
    found = Q(dialect.HasTerms(terms.hashes(words))) if words else Q(pk__in=[])
    if re.fullmatch("[0-9a-f]{8,32}", prefix := typed.lower()):
        ids = (prefix.ljust(32, "0"), prefix.ljust(32, "f"))
        named = Run.objects.filter(Q(id__range=ids) | Q(thread__id__range=ids))
        found |= Q(serial__in=named.values("serial"))
    return found


def _page(runs: QuerySet[Run], after: str | None, limit: int) -> Page:
    if not 1 <= limit <= limits.PAGE_SIZE:
        raise InvalidError(f"The limit must be from 1 to {limits.PAGE_SIZE}.")
    if after:
        if not (cursor := re.fullmatch(r"([0-9a-f]{1,14})-([0-3]?[0-9a-f]{1,15})", after)):
            raise InvalidError("`after` must be the `next` of an earlier page.")
        started, serial = EPOCH + int(cursor[1], 16) * _MICROSECOND, int(cursor[2], 16)
        runs = runs.filter(started__lte=started).exclude(started=started, serial__gte=serial)
    rows = runs.select_related("thread").defer("prompt").order_by("-started", "-serial")
    items = list(rows[: limit + 1])
    if len(items) <= limit:
        return Page(items, "")
    last = items[limit - 1]
    return Page(items[:limit], f"{(last.started - EPOCH) // _MICROSECOND:x}-{last.serial:x}")
