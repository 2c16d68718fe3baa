"""Turns the place where two runs part, and its cause, into the first difference."""

from dataclasses import dataclass
from typing import Literal

from tracer.analysis.change import Change
from tracer.analysis.compare import sentences
from tracer.analysis.compare.causes import Cause
from tracer.analysis.compare.differences import Parting
from tracer.analysis.compare.stacks import StackChange
from tracer.analysis.compare.steps import Course
from tracer.analysis.compare.takes import Take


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


def explain(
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
        repeats = change is None or any(each.labels for each in stack) or not _began_alike(courses)
        if middleware and not repeats:
            reason += f" {sentences.no_repeat(middleware)}"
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
        if take.read().start is None:
            return None, f"The run never began in {side}."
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
        return None, "The agent was given another model."
    present = [each for each in stack if each.a is None or each.b is None]
    if "tools" in parting.fields and len(present) == 1:
        return present[0].name, f"{present[0].name} was {present[0].labels[0]}, with its tools."
    if not _began_alike(courses):
        return None, "The runs began from different states."
    if parting.kind == "sent":
        return None, "No hook made this difference: the agents themselves differ."
    return None, ""


def _began_alike(courses: tuple[Course, Course]) -> bool:
    a, b = (course.recording.state_before for course in courses)
    return all(
        courses[0].identities.field(a, name) == courses[1].identities.field(b, name)
        for name in {*(a or ()), *(b or ())}
        if not Change("state", name, "edited").is_bookkeeping
    )
