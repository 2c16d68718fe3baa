"""A run as a list of steps, in an order that does not depend on the timing of parallel tools."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from tracer.analysis.compare.identity import Identities, Identity, identity_of
from tracer.recording.runs import Recording
from tracer.recording.spans import Span

_MODEL, _TOOLS, _END = 2, 4, 5
_PHASES = {
    "before_agent": 0,
    "before_model": 1,
    "wrap_model_call": _MODEL,
    "model": _MODEL,
    "after_model": 3,
    "wrap_tool_call": _TOOLS,
    "tool": _TOOLS,
    "after_agent": _END,
}


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    span: Span
    depth: int
    turn: int
    """Which pass through the agent's loop, from 1; 0 once the loop is over."""
    subject: Identity
    """What a call was sent. For a hook around a tool, the call that it wraps."""
    moment: tuple[bool, int, int]
    """Where in the agent's loop it is, to order the steps of different runs."""


class Course:
    """The steps of one run, and what its models and tools were sent."""

    def __init__(self, recording: Recording, identities: Identities, into_tools: bool) -> None:
        self.recording = recording
        self.identities = identities
        self._into_tools = into_tools
        roots = self._ordered(recording.roots)
        self.steps = [
            Step(span, depth, turn, self._subject(span), (not turn, turn, _PHASES[root.kind]))
            for root, turn in zip(roots, _turns(roots), strict=True)
            for span, depth in self._walk(root)
        ]
        self.calls = [step for step in self.steps if step.span.is_call]
        self.requests = Counter(step.subject for step in self.calls)
        self.held = [step for step in self.steps if _holds_tool(step.span)]
        """The hooks that paused the run before a tool's call."""

    def _ordered(self, siblings: list[Span]) -> list[Span]:
        """Siblings in order of start, but for the tool calls of one step, which go by name."""
        spans: list[Span] = []
        for parallel, group in groupby(siblings, _parallel_group):
            together = list(group)
            if parallel and len(together) > 1:
                together.sort(key=self._tool_request)
            spans += together
        return spans

    def sent(self, call: Span) -> dict[str, Identity]:
        """What a call was sent, by field. Facts stand in for a payload that was not recorded."""
        if call.input is None:
            return {"name": identity_of(call.name), "messages": identity_of(call.start.messages)}
        return self.identities.request(call.input)

    def unmatched(self, other: "Course") -> set[Step]:
        """The calls for which the other run has no equal request left."""
        left = other.requests.copy()
        found = set()
        for call in self.calls:
            left[call.subject] -= 1
            if left[call.subject] < 0:
                found.add(call)
        return found

    def _walk(self, root: Span) -> Iterator[tuple[Span, int]]:
        pending = [(root, 0)]
        while pending:
            span, depth = pending.pop()
            yield span, depth
            if self._into_tools or span.kind != "tool":
                pending += [(each, depth + 1) for each in reversed(self._ordered(span.children))]

    def _subject(self, span: Span) -> Identity:
        if span.is_call:
            return span.kind.encode() + b"".join(self.sent(span).values())
        return self._tool_request(span)[1] if span.kind == "wrap_tool_call" else b""

    def _tool_request(self, span: Span) -> tuple[str, Identity]:
        visible = next((each.input for each in span.walk() if not each.start.hidden), None)
        return span.start.tool or span.name, self.identities.field(visible, "args")


def courses_of(
    a: Recording, b: Recording, identities: tuple[Identities, Identities]
) -> tuple[Course, Course]:
    """A tool that the tape answered has no sub-agent inside it, so neither run's is compared."""
    ends = (span.end for run in (a, b) for span in run.spans if span.kind == "tool")
    really_ran = all(end is None or end.source in (None, "live") for end in ends)
    return Course(a, identities[0], really_ran), Course(b, identities[1], really_ran)


def _holds_tool(span: Span) -> bool:
    return span.kind == "wrap_tool_call" and span.status == "interrupted" and not span.attempts


def _parallel_group(span: Span) -> tuple[int, int] | None:
    parent = span.parent
    opens_call = parent is None or parent.start.scope != span.start.scope
    is_tool = _PHASES[span.kind] == _TOOLS
    return (span.start.scope, span.start.step) if opens_call and is_tool else None


def _turns(roots: Iterable[Span]) -> Iterator[int]:
    turn, reached = 1, 0
    seen: set[str] = set()
    for span in roots:
        phase = _PHASES[span.kind]
        again = phase == reached and phase != _TOOLS and (phase == _MODEL or span.name in seen)
        if phase < reached or again:
            turn += 1
        if phase != reached or again:
            seen.clear()
        seen.add(span.name)
        reached = phase
        yield 0 if phase == _END else turn
