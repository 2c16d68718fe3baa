"""Pairs the runs of two threads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from tracer.recording.runs import Recording


@dataclass(frozen=True, slots=True)
class Take:
    """One run of one side. Takes with the same id are one run, and are not read."""

    id: str
    number: int
    status: str
    read: Callable[[], Recording]
    stopped_by: str = ""
    """The middleware that the runner stopped the run in."""

    @property
    def unfinished(self) -> bool:
        return self.status in ("queued", "running")


@dataclass(frozen=True, slots=True)
class Match:
    a: Take | None
    b: Take | None
    last: tuple[Take | None, Take | None]
    """The runs whose answers count here: these, or the turn's last where one side paused more."""

    @property
    def number(self) -> int:
        return next(take.number for take in (self.a, self.b) if take)


def match_runs(a: Sequence[Take], b: Sequence[Take]) -> list[Match]:
    """Message by message, so that a pause in only one thread does not shift all that follows."""
    matches = []
    for first, second in zip_longest(_turns(a), _turns(b), fillvalue=list[Take]()):
        uneven = first and second and len(first) != len(second)
        for x, y in zip_longest(first, second):
            matches.append(Match(x, y, (first[-1], second[-1]) if uneven else (x, y)))
    return matches


def _turns(takes: Sequence[Take]) -> list[list[Take]]:
    turns: list[list[Take]] = []
    for take in takes:
        may_resume = turns and turns[-1][-1].status != "completed"
        if may_resume and (start := take.read().start) and start.resumed:
            turns[-1].append(take)
        else:
            turns.append([take])
    return turns
