"""Says in words where two runs part, and why."""

from collections.abc import Sequence

from tracer.analysis.compare.causes import Cause, Suspect
from tracer.analysis.compare.differences import Parting
from tracer.analysis.compare.stacks import StackChange
from tracer.analysis.compare.steps import Course, Step

Sides = tuple[str, str]

_FIELDS = {
    "args": "arguments",
    "name": "tool",
    "response_format": "response format",
    "resume": "decision",
    "structured_response": "structured response",
    "system": "system prompt",
    "tool_choice": "tool choice",
}
_PLAIN_FIELDS = ("messages", "model", "tools", "settings", "context", "request")


def field_label(name: str) -> str:
    return _FIELDS.get(name, name)


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def where(parting: Parting, courses: tuple[Course, Course], statuses: Sides, sides: Sides) -> str:
    """What differs, as a clause."""
    if parting.kind == "status":
        if statuses[0] == statuses[1]:
            return "the error is another"
        return f"the outcome is {statuses[0]} in {sides[0]} and {statuses[1]} in {sides[1]}"
    side = 0 if parting.a else 1
    step = parting.a or parting.b
    if step is None:
        return "only the answer differs"
    call = _call(step, courses[side])
    if parting.kind == "call":
        return f"{call} is made only in {sides[side]}"
    return f"{call} differs in its {listed([field_label(name) for name in parting.fields])}"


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
        what = "input" if effect.what == "messages" else field_label(effect.what)
        return f"The {what}{when} is not the same"
    if effect.verb == "answered":
        name = effect.span.name if effect.span else ""
        kind = effect.span.kind if effect.span else "model"
        return f"The {kind} {name} answered the same request differently{when}"
    is_known = effect.what in _FIELDS or effect.what in _PLAIN_FIELDS
    target = f"the {field_label(effect.what)}" if is_known else f"the state key {effect.what}"
    did = {
        "jumped": f"jumped to {effect.what}",
        "retried": f"called the {effect.what} again",
        "skipped": f"answered in place of the {effect.what}",
        "stopped": "paused the run" if effect.what == "interrupted" else "raised an error",
    }.get(effect.verb, f"changed {target}")
    how = "differently" if suspect.mirrored else f"only in {sides[suspect.side]}"
    return f"{effect.middleware}{note} {did}{when} {how}"
