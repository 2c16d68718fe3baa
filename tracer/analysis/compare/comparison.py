"""Compares two threads run by run.

They are identical when their models and tools were sent the same things and their runs ended
alike. Ids, times, the order of independent calls and hooks that changed nothing do not count.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from tracer.analysis.compare.causes import cause_of
from tracer.analysis.compare.differences import answer_of, first_parting
from tracer.analysis.compare.explaining import Difference, explain
from tracer.analysis.compare.identity import Identities
from tracer.analysis.compare.sentences import Sides
from tracer.analysis.compare.stacks import StackChange, stack_diff
from tracer.analysis.compare.steps import Course, courses_of
from tracer.analysis.compare.takes import Match, Take, match_runs

State = Literal["same", "different", "inherited", "pending"]


@dataclass(frozen=True, slots=True)
class RunPair:
    a: Take | None
    b: Take | None
    number: int
    state: State
    same_answer: bool


@dataclass(frozen=True, slots=True)
class Comparison:
    runs: list[RunPair]
    first_difference: Difference | None
    stack: list[StackChange]
    unrecorded: int
    """Calls that were compared by name and size, because their payloads were not recorded."""

    @property
    def finished(self) -> bool:
        return all(pair.state != "pending" for pair in self.runs)

    @property
    def identical(self) -> bool:
        return self.finished and self.first_difference is None


def compare(a: Sequence[Take], b: Sequence[Take], sides: Sides = ("A", "B")) -> Comparison:
    """`sides` are the words for the two threads in sentences."""
    reader = _Reader(sides)
    growing = [bool(takes) and takes[-1].unfinished for takes in (a, b)]
    pairs = []
    for match in match_runs(a, b):
        both = zip((match.a, match.b), growing, strict=True)
        is_pending = any(take.unfinished if take else grows for take, grows in both)
        state = "pending" if is_pending else reader.state_of(match)
        same_answer = not is_pending and reader.same_answer(*match.last)
        pairs.append(RunPair(match.a, match.b, match.number, state, same_answer))
    return Comparison(pairs, reader.first, reader.stack, reader.unrecorded)


class _Reader:
    """Takes the pairs of runs in order, and explains the first that differs."""

    def __init__(self, sides: Sides) -> None:
        self.first: Difference | None = None
        self.stack: list[StackChange] = []
        self.unrecorded = 0
        self._sides = sides
        self._identities = Identities(), Identities()
        self._earlier: list[tuple[Take, Take]] = []

    def state_of(self, match: Match) -> State:
        x, y = match.a, match.b
        if x is None or y is None:
            message = f"Only {self._sides[x is None]} has run {match.number}."
            self.first = self.first or Difference(match.number, None, message, "runs")
            return "different"
        if x.id == y.id:
            return "inherited"
        courses = courses_of(x.read(), y.read(), self._identities)
        self.unrecorded += sum(call.span.input is None for each in courses for call in each.calls)
        if self.first and courses[0].requests != courses[1].requests:
            return "different"  # Only the first difference is looked for among the steps.
        parting = first_parting(*courses, (x.status, y.status))
        if self.first is None and x.read().start and y.read().start:
            self.stack = stack_diff(x.read(), y.read())
        if self.first is None and parting:
            edited = {change.name for change in self.stack if change.labels}
            cause = cause_of(parting, courses, self._backwards() if self._earlier else None, edited)
            self.first = explain(parting, cause, (x, y), courses, self.stack, self._sides)
        self._earlier.append((x, y))
        return "different" if parting else "same"

    def same_answer(self, x: Take | None, y: Take | None) -> bool:
        if x is None or y is None:
            return False
        first, second = self._identities
        return x.id == y.id or answer_of(x.read(), first) == answer_of(y.read(), second)

    def _backwards(self) -> Iterator[tuple[Course, Course]]:
        for x, y in reversed(self._earlier):
            yield courses_of(x.read(), y.read(), self._identities)
