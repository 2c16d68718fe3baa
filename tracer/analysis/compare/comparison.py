"""Compares two threads run by run.

They are identical when their models and tools were sent the same things and their runs ended
alike. Ids, times, the order of independent calls and hooks that changed nothing do not count.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

from tracer.analysis.compare import sentences
from tracer.analysis.compare.causes import Cause, cause_of
from tracer.analysis.compare.differences import Parting, answer_of, first_parting
from tracer.analysis.compare.identity import Identities
from tracer.analysis.compare.stacks import StackChange, stack_diff
from tracer.analysis.compare.steps import Course, courses_of
from tracer.recording.runs import Recording

UNFINISHED = ("queued", "running")


@dataclass(frozen=True, slots=True)
class Take:
    """One run of one side. Takes with the same id are one run, and are not read."""

    id: str
    number: int
    status: str
    read: Callable[[], Recording]
    stopped_by: str = ""
    """The middleware that the runner stopped the run in."""


@dataclass(frozen=True, slots=True)
class Difference:
    run: int
    middleware: str | None
    message: str
    kind: Literal["sent", "call", "status", "answer", "runs"]
    spans: tuple[int | None, int | None] = (None, None)
    """The call that differs, in each run."""
    does_not_repeat: bool = False
    """The middleware is the same in both stacks, and still did something else."""


@dataclass(frozen=True, slots=True)
class RunPair:
    a: Take | None
    b: Take | None
    state: Literal["same", "different", "inherited", "pending"]
    same_answer: bool = False

    @property
    def number(self) -> int:
        return next(take.number for take in (self.a, self.b) if take)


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


def compare(
    a: Sequence[Take], b: Sequence[Take], sides: sentences.Sides = ("A", "B")
) -> Comparison:
    """`sides` are the words for the two threads in sentences."""
    identities = Identities(), Identities()

    def before(place: int) -> Iterator[tuple[Course, Course]]:
        for x, y in zip(reversed(a[:place]), reversed(b[:place]), strict=True):
            if x.id != y.id:
                yield courses_of(x.read(), y.read(), identities)

    pairs: list[RunPair] = []
    first: Difference | None = None
    stack: list[StackChange] = []
    unrecorded = 0
    for place, (x, y) in enumerate(zip_longest(a, b)):
        if any(take and take.status in UNFINISHED for take in (x, y)):
            pairs.append(RunPair(x, y, "pending"))
        elif x is None or y is None:
            pairs.append(RunPair(x, y, "different"))
            number, side = (x.number, sides[0]) if x else (y.number, sides[1])
            first = first or Difference(number, None, f"Only {side} has run {number}.", "runs")
        elif x.id == y.id:
            pairs.append(RunPair(x, y, "inherited", same_answer=True))
        else:
            courses = courses_of(x.read(), y.read(), identities)
            parting = first_parting(*courses, (x.status, y.status))
            same_answer = answer_of(courses[0]) == answer_of(courses[1])
            pairs.append(RunPair(x, y, "different" if parting else "same", same_answer))
            unrecorded += sum(call.span.input is None for each in courses for call in each.calls)
            if first is None and all(each.recording.start for each in courses):
                stack = stack_diff(courses[0].recording, courses[1].recording)
            if first is None and parting:
                edited = {change.name for change in stack if change.labels}
                cause = cause_of(parting, courses, before(place), edited)
                first = _difference(parting, cause, (x, y), courses, stack, sides)
    return Comparison(pairs, first, stack, unrecorded)


def _difference(
    parting: Parting,
    cause: Cause | None,
    takes: tuple[Take, Take],
    courses: tuple[Course, Course],
    stack: list[StackChange],
    sides: sentences.Sides,
) -> Difference:
    run = takes[0].number
    changes = {change.name: change for change in stack}
    place = sentences.where(parting, courses, (takes[0].status, takes[1].status), sides)
    middleware, reason = _plain_cause(parting, takes, changes, sides)
    repeats = True
    if cause and not reason:
        middleware = cause.origin.effect.middleware
        change = changes.get(middleware or "")
        reason = sentences.why(cause, run, change, sides)
        repeats = change is None or any(each.labels for each in stack)
    elif not reason:
        middleware, reason = _last_resort(parting, courses, stack, sides)
    spans = (parting.a.span.id if parting.a else None, parting.b.span.id if parting.b else None)
    message = f"In run {run}, {place}. {reason}".strip()
    return Difference(run, middleware, message, parting.kind, spans, not repeats)


def _plain_cause(
    parting: Parting,
    takes: tuple[Take, Take],
    changes: dict[str, StackChange],
    sides: sentences.Sides,
) -> tuple[str | None, str]:
    """The cause where the effects need not be searched."""
    for take, side in zip(takes, sides, strict=True):
        if take.status == "blocked" and take.stopped_by and parting.kind != "sent":
            return take.stopped_by, f"{take.stopped_by} was blocked in {side}."
        if take.status in ("cancelled", "abandoned") and parting.kind != "sent":
            return None, f"The run was {take.status} in {side}."
    step = parting.a or parting.b
    caller = step.span.caller if step and parting.kind == "call" else None
    change = changes.get(caller.name) if caller and not caller.is_call else None
    if change and (change.a is None or change.b is None):
        return change.name, f"{change.name} was {change.labels[0]}."
    return None, ""


def _last_resort(
    parting: Parting,
    courses: tuple[Course, Course],
    stack: list[StackChange],
    sides: sentences.Sides,
) -> tuple[str | None, str]:
    """No hook's effect explains it, so it lies in the agent or in what the runs began with."""
    step = parting.a or parting.b
    caller = step.span.caller if step else None
    if caller and not caller.is_call:
        return caller.name, f"{caller.name} makes that call itself."
    first, second = (course.recording.agent for course in courses)
    if "model" in parting.fields and first.model != second.model:
        return (
            None,
            f"The agent's model is {first.model} in {sides[0]} and {second.model} in {sides[1]}.",
        )
    present = [each for each in stack if each.a is None or each.b is None]
    if "tools" in parting.fields and len(present) == 1:
        return present[0].name, f"{present[0].name} was {present[0].labels[0]}, with its tools."
    histories = (each.identities.field(each.recording.state_before, "messages") for each in courses)
    if len(set(histories)) > 1:
        return None, "The runs began with different histories."
    if parting.kind == "sent":
        return None, "No hook made this difference: the agents themselves differ."
    return None, ""
