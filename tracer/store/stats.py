"""Statistics over time, from one row an agent and hour. Replays and live runs are not in them."""

import statistics
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

import msgspec
from django.db.models import Count, Max

from tracer.store import bulk, reports
from tracer.store.models import EPOCH, Run, Tally, storable
from tracer.store.reports import Report
from tracer.store.totals import Totals

HOUR = timedelta(hours=1)
_decode = msgspec.msgpack.Decoder(Totals).decode


@dataclass(frozen=True)
class Stats:
    since: datetime | None
    """The start of the first hour counted: filter runs from here to get the same numbers."""
    total: Totals
    series: dict[datetime, Totals]
    """By the start of each step that has runs, in order."""


@dataclass(frozen=True)
class Activity:
    runs: int
    latest: datetime


def collect(
    since: datetime | None = None,
    until: datetime | None = None,
    *,
    agent: str = "",
    step: timedelta = HOUR,
) -> Stats:
    """The runs that started in the hours of a range. `step` is a whole number of hours."""
    since = since and floor(since, HOUR)
    wanted = {"hour__gte": since, "hour__lt": until, "agent": storable(agent)}
    rows = Tally.objects.filter(**{key: value for key, value in wanted.items() if value})
    series: dict[datetime, Totals] = {}
    for hour, data in rows.order_by("hour").values_list("hour", "data"):
        totals = _decode(data)
        if totals.runs and series.setdefault(floor(hour, step), totals) is not totals:
            series[floor(hour, step)].add(totals)
    total = Totals()
    for totals in series.values():
        total.add(totals)
    return Stats(since, total, series)


def agents() -> dict[str, Activity]:
    """Every agent that has a run of its own, whether a worker or an outside program made it."""
    rows = Run.objects.filter(replay=False).values_list("agent").order_by("agent")
    counted = rows.annotate(Count("serial"), Max("started"))
    return {name: Activity(runs, latest) for name, runs, latest in counted}


def ingest_lag() -> float:
    """The median of the seconds from the end of each of the latest runs until it was stored."""
    latest = Run.objects.filter(ended=True, settled=False).order_by("-started")[:100]
    lags = [
        max(0.0, (stored - started).total_seconds() - (duration or 0) / 1e6)
        for stored, started, duration in latest.values_list("updated", "started", "duration_us")
    ]
    return statistics.median(lags or [0.0])


class Adjustment:
    """What one transaction changes in the tallies."""

    def __init__(self) -> None:
        self._changes: defaultdict[tuple[datetime, str], list[tuple[Totals, int]]]
        self._changes = defaultdict(list)

    def withdraw(self, run: Run) -> None:
        """Take back what the run's stored report added, if anything."""
        if run.tallied:
            self._changes[run.tallied, run.agent].append((Totals.of(reports.read(run)), -1))
            run.tallied = None

    def count(self, run: Run, report: Report) -> None:
        if not run.active and not run.replay:
            run.tallied = floor(run.started, HOUR)
            self._changes[run.tallied, run.agent].append((Totals.of(report), 1))

    def save(self) -> None:
        """Call it last in the transaction: every writer wants these few rows."""
        if not self._changes:
            return
        blank = msgspec.msgpack.encode(Totals())
        new = [Tally(hour=hour, agent=agent, data=blank) for hour, agent in sorted(self._changes)]
        bulk.insert(new, if_absent=True)
        hours, agents = zip(*self._changes, strict=True)
        rows = Tally.objects.select_for_update().filter(hour__in=hours, agent__in=agents)
        for row in rows.order_by("hour", "agent"):
            if changes := self._changes.get((row.hour, row.agent)):
                totals = _decode(row.data)
                for change, sign in changes:
                    totals.add(change, sign)
                row.data = msgspec.msgpack.encode(totals)
                row.save(update_fields=["data"])


def floor(time: datetime, step: timedelta) -> datetime:
    return time - (time - EPOCH) % step
