"""Says in words where two runs part, and why."""

from tracer.analysis.change import field_name
from tracer.analysis.compare.causes import Cause, Suspect
from tracer.analysis.compare.differences import Parting
from tracer.analysis.compare.stacks import StackChange
from tracer.analysis.compare.steps import Course, Step
from tracer.analysis.wording import listed

Sides = tuple[str, str]

_REQUEST_FIELDS = frozenset(
    {"messages", "model", "system", "tools", "tool_choice", "response_format", "settings"}
    | {"name", "args", "structured_response"}
)


def where(parting: Parting, courses: tuple[Course, Course], statuses: Sides, sides: Sides) -> str:
    """What differs, as a clause."""
    if parting.kind == "status":
        if statuses[0] == statuses[1]:
            return "the runs fail with different errors"
        return f"the outcome is {statuses[0]} in {sides[0]} and {statuses[1]} in {sides[1]}"
    side = 0 if parting.a else 1
    step = parting.a or parting.b
    if step is None and statuses[0] != "waiting":
        return "only the answer differs"
    if step is None or not step.span.is_call:
        return "the runs wait for a decision about different things"
    call = _call(step, courses[side])
    if parting.kind == "call":
        return f"{call} is made only in {sides[side]}"
    first, second = step.span.name, (parting.b or step).span.name
    if first != second:
        call = "a tool call" if step.span.kind == "tool" else call
        return f"{call} goes to {first} in {sides[0]} and to {second} in {sides[1]}"
    return f"{call} differs in its {listed(map(field_name, parting.fields))}"


def why(cause: Cause, run: int, change: StackChange | None, sides: Sides) -> str:
    """Who made the difference, as a sentence."""
    note = f" ({', '.join(change.labels)})" if change and change.labels else ""
    deed = _deed(cause.origin, run, sides, note)
    if cause.through:
        return f"{deed}, and then {_deed(cause.through, run, sides)}."
    return f"{deed}."


def _call(step: Step, course: Course) -> str:
    span, caller = step.span, step.span.caller
    if span.kind == "tool":
        return f"the call of {span.name}"
    if caller:
        return f"the model call inside {caller.name}"
    own = [each for each in course.calls if each.span.kind == "model" and not each.span.caller]
    return f"model call {own.index(step) + 1}"


def _deed(suspect: Suspect, run: int, sides: Sides, note: str = "") -> str:
    effect = suspect.effect
    when = f" in run {run - suspect.runs_back}" if suspect.runs_back else ""
    if effect.verb == "given":
        what = {"messages": "input", "resume": "decision"}.get(effect.what, effect.what)
        return f"The {what}{when} is not the same"
    if effect.verb == "answered":
        name = effect.span.name if effect.span else ""
        kind = effect.span.kind if effect.span else "model"
        return f"The {kind} {name} answered the same request differently{when}"
    target = field_name(effect.what, "in" if effect.what in _REQUEST_FIELDS else "state")
    did = {
        "jumped": f"jumped to {effect.what}",
        "retried": f"called the {effect.what} again",
        "skipped": f"answered in place of the {effect.what}",
        "stopped": "paused the run" if effect.what == "interrupted" else "raised an error",
    }.get(effect.verb, f"changed the {target}")
    how = "differently" if suspect.mirrored else f"only in {sides[suspect.side]}"
    return f"{effect.middleware}{note} {did}{when} {how}"


def no_repeat(middleware: str) -> str:
    return (
        f"{middleware} does not repeat: its code and arguments are the same, so it may read a "
        "clock or a store, draw at random or keep state between threads."
    )
