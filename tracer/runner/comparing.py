"""Compares stored threads or runs.

Masks are numbered per thread, so only raw recordings can say what is the same. They stay in
here: what leaves is names, numbers and places.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

from tracer.analysis.compare.alignment import Row, align
from tracer.analysis.compare.comparison import Comparison, Take, compare
from tracer.analysis.compare.contrast import Line, contrast
from tracer.analysis.compare.identity import Identities
from tracer.analysis.compare.steps import courses_of
from tracer.analysis.privacy.ledger import ledger
from tracer.errors import NotFoundError
from tracer.recording.contents import Snapshot
from tracer.recording.runs import Recording
from tracer.runner import jobs
from tracer.store import masking, raw, runs, threads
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
        self.busy = run is None and jobs.busy(thread)
        self.runs = [run] if run else threads.runs(thread)
        self._recordings = raw.Reader(self.runs).recordings

    @cached_property
    def escapes(self) -> set[Escape]:
        rows = ledger(self._recordings, masking.current(self.thread))
        return {Escape(row.mask, place) for row in rows for place in row.reached}

    def _takes(self, length: int) -> list[Take]:
        read = self._recordings.__getitem__
        takes = [
            Take(run.id, run.number, run.status, partial(read, place), run.stop_middleware)
            for place, run in enumerate(self.runs)
        ]
        if self.busy and takes and self.thread.origin_id:
            # Its last run may yet be settled as diverged, and the rest are not opened.
            last = takes[-1]
            takes[-1] = replace(last, status=Status.RUNNING)
            to_come = range(len(takes), length)
            takes += [replace(last, id="", number=at + 1, status=Status.QUEUED) for at in to_come]
        return takes

    def _recording(self, place: int) -> Recording | None:
        return self._recordings[place] if place < len(self.runs) else None

    def _payload(self, place: int, span_id: int | None, part: str) -> Snapshot | None:
        recording = self._recording(place)
        span = next((s for s in recording.spans if s.id == span_id), None) if recording else None
        return None if span is None else span.input if part == "input" else span.output


class Pairing:
    def __init__(self, a: Side, b: Side) -> None:
        self.a, self.b = a, b
        self.is_replay = b.thread.origin_id == a.thread.id
        self.words = ("the original", "the replay") if self.is_replay else ("A", "B")

    @cached_property
    def comparison(self) -> Comparison:
        length = max(len(self.a.runs), len(self.b.runs))
        found = compare(self.a._takes(length), self.b._takes(length), self.words)
        if not (first := found.first_difference):
            return found
        message = first.message  # It names state keys and tools, which a program may make up.
        for side in (self.a, self.b):
            message = masking.current(side.thread).text(message)
        return replace(found, first_difference=replace(first, message=message))

    @property
    def new_escapes(self) -> list[Escape]:
        """What got out in the second and not in the first. Only a family's masks can be matched."""
        related = self.a.thread.family == self.b.thread.family
        return sorted(self.b.escapes - self.a.escapes) if related else []

    def rows(self, place: int) -> list[Row]:
        """The aligned steps of one of `comparison.runs`."""
        a, b = (side._recording(place) for side in (self.a, self.b))
        if not (present := a or b):
            return []
        absent = Recording(present.contents)
        return align(*courses_of(a or absent, b or absent, (Identities(), Identities())))

    def lines(self, place: int, row: Row, part: Literal["input", "output"]) -> list[Line]:
        """How what a row's calls were sent, or what they answered, differs."""
        return contrast(self.a._payload(place, row.a, part), self.b._payload(place, row.b, part))


def pair(a: str, b: str) -> Pairing:
    """Pair two thread or run ids. Beside a run, a thread stands for its run of that number."""
    first, second = _side(a), _side(b)
    return Pairing(_narrowed(first, second.run), _narrowed(second, first.run))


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
    if side.run or not other or not side.runs:
        return side
    run = next((each for each in side.runs if each.number == other.number), side.runs[-1])
    return Side(side.thread, run)
