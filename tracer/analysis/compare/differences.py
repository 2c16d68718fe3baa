"""Finds where two runs first part: at a call, or else in how they ended."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from tracer.analysis.compare.alignment import Pair, pair_steps, sent_differently
from tracer.analysis.compare.effects import exchanged
from tracer.analysis.compare.identity import Identities, Identity, identity_of
from tracer.analysis.compare.steps import Course, Step
from tracer.recording.runs import Recording


@dataclass(frozen=True, slots=True)
class Parting:
    kind: Literal["sent", "call", "status", "answer"]
    """A call was sent something else, or made by one run only; or the runs ended differently."""
    a: Step | None = None
    b: Step | None = None
    fields: tuple[str, ...] = ()
    messages: frozenset[Identity] = frozenset()
    """The messages that only one of the runs has there."""
    calls_before: tuple[int, int] = (0, 0)


def first_parting(a: Course, b: Course, statuses: tuple[str, str]) -> Parting | None:
    if a.requests != b.requests:
        return _at_a_call(a, b)
    after_all = (len(a.calls), len(b.calls))
    if statuses[0] != statuses[1] or _error(a) != _error(b):
        return Parting("status", calls_before=after_all)
    for x, y in zip(a.held, b.held, strict=False):
        if x.subject != y.subject:
            return Parting("sent", x, y, ("name", "args"), calls_before=after_all)
    first, second = (answer_of(each.recording, each.identities) for each in (a, b))
    if first != second:
        fields = tuple(name for name in first if first[name] != second[name])
        messages = exchanged(
            *(_closing_messages(each.recording, each.identities) for each in (a, b))
        )
        return Parting("answer", None, None, fields, messages, after_all)
    return None


def answer_of(run: Recording, identities: Identities) -> dict[str, Identity]:
    """What a run handed back to its caller."""
    return {
        "messages": b"".join(_closing_messages(run, identities)),
        "structured_response": identities.field(run.state_after, "structured_response"),
    }


def _closing_messages(run: Recording, identities: Identities) -> list[Identity]:
    """The answer, and the tool results after it, which a `return_direct` tool ends a run with."""
    answer, after = run.answer, run.state_after
    if answer is None or after is None:
        return []
    results = takewhile(lambda message: message.role == "tool", after.newest_first())
    return [identities.message(each) for each in (answer, *results)]


def _error(course: Course) -> Identity:
    end = course.recording.end
    return identity_of(end.error.type.rpartition(".")[2] if end and end.error else None)


def _at_a_call(a: Course, b: Course) -> Parting:
    unmatched = a.unmatched(b) | b.unmatched(a)
    calls = [(x, y) for x, y in pair_steps(a, b) if any(s and s.span.is_call for s in (x, y))]
    place = next(at for at, (x, y) in enumerate(calls) if x in unmatched or y in unmatched)
    x, y = calls[place]
    if x is None or y is None or x.subject == y.subject:
        x, y = (step if step in unmatched else None for step in (x, y))
        # The other run may have made calls of its own before it turned away from this one.
        rejoined = next((at for at in range(place, len(calls)) if all(calls[at])), len(calls))
        before = _count(calls[: place if x else rejoined], calls[: place if y else rejoined])
        return Parting("call", x, y, calls_before=before)
    messages = exchanged(a.identities.messages(x.span.input), b.identities.messages(y.span.input))
    before = _count(calls[:place], calls[:place])
    return Parting("sent", x, y, sent_differently(a, x, b, y), messages, before)


def _count(of_a: list[Pair], of_b: list[Pair]) -> tuple[int, int]:
    return sum(x is not None for x, _ in of_a), sum(y is not None for _, y in of_b)
