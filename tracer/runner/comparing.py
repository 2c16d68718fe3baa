"""Compares stored threads or runs.

Masks are numbered per thread, so only raw recordings can say what is the same. They stay in
here: what leaves is names, numbers and places.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

from tracer.analysis.compare.alignment import Row, align
from tracer.analysis.compare.comparison import Comparison, compare
from tracer.analysis.compare.contrast import Line, contrast
from tracer.analysis.compare.identity import Identities
from tracer.analysis.compare.steps import courses_of
from tracer.analysis.compare.takes import Match, Take, match_runs
from tracer.analysis.privacy.ledger import ledger
from tracer.analysis.privacy.rows import PLACES
from tracer.errors import ConflictError, NotFoundError
from tracer.recording.contents import Contents
from tracer.recording.runs import Recording
from tracer.runner import jobs
from tracer.store import door, masking, raw, runs, threads
from tracer.store.audit.models import Item
from tracer.store.models import Run, Status, Thread


@dataclass(frozen=True, order=True)
class Escape:
    """A personal value that reached a model, a tool or the answer raw."""

    mask: str
    place: str


class Side:
    """A whole thread, or one run of it."""

    def __init__(self, thread: Thread, run: Run | None = None) -> None:
        self.thread = thread
        self.run = run
        self.id = run.id if run else thread.id
        # Asked before the runs are read, so that a replay never looks finished with some missing.
        self._replaying = run is None and bool(thread.origin_id) and jobs.busy(thread)
        self.runs = [run] if run else threads.runs(thread)

    @cached_property
    def escapes(self) -> set[Escape]:
        if self.run is None and self.runs[-1].number == self.thread.length:
            items = Item.objects.filter(thread=self.thread).exclude(reached="")
            return {Escape(i.mask, place) for i in items for place in i.places if place in PLACES}
        # The audit's rows are about a whole thread, so a part of one is gone through again.
        rows = ledger(self._recordings, masking.current(self.thread))
        return {Escape(row.mask, place) for row in rows for place in row.reached}

    @cached_property
    def _recordings(self) -> Sequence[Recording]:
        return raw.Reader(self.runs).recordings

    @cached_property
    def _takes(self) -> list[Take]:
        read = self._recordings.__getitem__
        takes = [
            Take(run.id, run.number, run.status, partial(read, place), run.stop_middleware)
            for place, run in enumerate(self.runs)
        ]
        if self._replaying and takes:  # It may yet be settled as diverged, or be followed by more.
            takes[-1] = replace(takes[-1], status=Status.RUNNING)
        return takes


class Pairing:
    def __init__(self, a: Side, b: Side) -> None:
        self.a, self.b = a, b
        self.is_replay = b.thread.origin_id == a.thread.id
        for origin, replay in ((a, b), (b, a)):
            if replay.thread.origin_id == origin.thread.id:
                _leave_out_later_runs(origin, replay)

    @cached_property
    def comparison(self) -> Comparison:
        words = ("the original", "the replay") if self.is_replay else ("A", "B")
        found = compare(self.a._takes, self.b._takes, words)
        if not (first := found.first_difference):
            return found
        message = first.message  # It names state keys and tools, which a program may make up.
        for side in (self.a, self.b):
            message = door.text(side.thread, message)
        return replace(found, first_difference=replace(first, message=message))

    @cached_property
    def runs(self) -> list[tuple[Run | None, Run | None]]:
        """The rows of each of `comparison.runs`, found without comparing anything."""
        rows = {run.id: run for run in (*self.a.runs, *self.b.runs)}
        return [
            (rows[each.a.id] if each.a else None, rows[each.b.id] if each.b else None)
            for each in self._matches
        ]

    @property
    def new_escapes(self) -> list[Escape]:
        """What got out in the second and not in the first. Only a family's masks can be matched."""
        related = self.a.thread.family == self.b.thread.family
        return sorted(self.b.escapes - self.a.escapes) if related and self.b.escapes else []

    def rows(self, place: int) -> list[Row]:
        """The aligned steps of one pair of runs."""
        return align(*courses_of(*self._recordings(place), (Identities(), Identities())))

    def lines(self, place: int, row: Row, part: Literal["input", "output"]) -> list[Line]:
        """How what a row's calls were sent, or what they answered, differs."""
        a, b = (
            next((getattr(span, part) for span in run.spans if span.id == wanted), None)
            for run, wanted in zip(self._recordings(place), (row.a, row.b), strict=True)
        )
        return contrast(a, b)

    @cached_property
    def _matches(self) -> list[Match]:
        return match_runs(self.a._takes, self.b._takes)

    def _recordings(self, place: int) -> tuple[Recording, Recording]:
        match, absent = self._matches[place], Recording(Contents(lambda digest: None))
        return match.a.read() if match.a else absent, match.b.read() if match.b else absent


def pair(a: str, b: str) -> Pairing:
    """Pair two thread or run ids. Beside a run, a thread stands for its run of that number."""
    first, second = _side(a), _side(b)
    for side in (first, second):
        if not side.runs:
            raise ConflictError(f"Thread {side.id} has no run to compare yet.")
    return Pairing(_narrowed(first, second.run), _narrowed(second, first.run))


def _leave_out_later_runs(origin: Side, replay: Side) -> None:
    """A conversation that went on after its replay was made does not differ from it for that."""
    while len(origin.runs) > len(replay.runs) and origin.runs[-1].started > replay.thread.created:
        origin.runs.pop()


def _side(id_: str) -> Side:
    try:
        return Side(threads.get(id_))
    except NotFoundError as no_thread:
        try:
            run = runs.get(id_)
        except NotFoundError:
            raise NotFoundError(no_thread.message.replace("thread", "thread or run")) from None
        return Side(run.thread, run)


def _narrowed(side: Side, other: Run | None) -> Side:
    if side.run or not other:
        return side
    run = next((each for each in side.runs if each.number == other.number), side.runs[-1])
    return Side(side.thread, run)
