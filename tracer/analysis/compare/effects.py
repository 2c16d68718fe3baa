"""What each part of a run did, in a form that can be matched against another run.

An effect is a delta, so a hook that makes the same edit to a different history has the same effect.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from tracer.analysis.change import Change
from tracer.analysis.compare.identity import Identities, Identity, identity_of
from tracer.analysis.compare.steps import Course
from tracer.recording.contents import Snapshot
from tracer.recording.spans import Span

Verb = Literal["given", "answered", "wrote", "passed", "jumped", "retried", "skipped", "stopped"]
FLOW: tuple[Verb, ...] = ("jumped", "retried", "skipped", "stopped")


@dataclass(frozen=True, slots=True)
class Effect:
    middleware: str | None
    """None for the run's input, and for what a model or tool answered."""
    verb: Verb
    what: str
    """A field's name, a jump's target, or the status that a hook stopped with."""
    traces: frozenset[Identity] = frozenset()
    """The messages or values that came and went. Empty where a policy hid them."""
    span: Span | None = field(default=None, compare=False)
    calls_before: int = field(default=0, compare=False)


def effects_of(course: Course) -> list[Effect]:
    """Every effect of a run, in the order of its steps."""
    reader = _Reader(course)
    reader.read_start()
    open_steps: list[Span] = []
    for step in course.steps:
        while len(open_steps) > step.depth:
            reader.leave(open_steps.pop())
        reader.enter(step.span)
        open_steps.append(step.span)
    for span in reversed(open_steps):
        reader.leave(span)
    return reader.effects


class _Reader:
    def __init__(self, course: Course) -> None:
        self.recording = course.recording
        self.identities = course.identities
        self.effects: list[Effect] = []
        self._calls = 0
        self._attempts: set[tuple[int, int]] = set()

    def read_start(self) -> None:
        run = self.recording
        for name, traces in self._deltas(None, run.input, run.input or ()):
            self.effects.append(Effect(None, "given", name, traces))
        context = self.identities.field(run.setting, "context")
        self.effects.append(Effect(None, "given", "context", frozenset({context})))

    def enter(self, span: Span) -> None:
        if span.parent and span.start.attempt:
            self._pass(span.parent, span.start.attempt)
        self._calls += span.is_call

    def leave(self, span: Span) -> None:
        if span.end is None:
            return
        if span.is_call:
            traces = {*self.identities.messages(span.output), identity_of(span.status)}
            traces.add(self.identities.field(span.output, "value"))
            self._add(span, "answered", "messages", frozenset(traces))
            return
        for name, edits in self._deltas(span.input, span.input_after, span.end.mutated):
            self._add(span, "wrote", name.removeprefix("state."), edits)
        inner = span.attempts[-1].end if span.attempts else None
        if span.status != "ok":
            if inner is None or inner.status != span.status:
                self._add(span, "stopped", span.status)
        elif span.is_node:
            self._leave_node(span)
        else:
            self._leave_wrap(span, span.end.changed)

    def _leave_node(self, span: Span) -> None:
        if span.step:
            before = span.contents.snapshot(span.step.before)
            for name, traces in self._deltas(before, span.state_after, span.step.changed):
                self._add(span, "wrote", name, traces)
        if span.jump_taken:
            self._add(span, "jumped", span.jump_taken)

    def _leave_wrap(self, span: Span, changed: Iterable[str]) -> None:
        if not span.attempts:
            self._add(span, "skipped", "tool" if span.kind == "wrap_tool_call" else "model")
        received = span.attempts[-1].response if span.attempts else None
        returned = None if span.end and span.end.hidden else span.output
        for name, traces in self._deltas(received, returned, changed):
            self._add(span, "wrote", name.removeprefix("update."), traces)

    def _pass(self, span: Span, number: int) -> None:
        if (span.id, number) in self._attempts:
            return
        self._attempts.add((span.id, number))
        if number > 1:
            self._add(span, "retried", "tool" if span.kind == "wrap_tool_call" else "model")
        attempt = next((each for each in span.attempts if each.start.attempt == number), None)
        if attempt:
            passed = None if span.start.hidden else attempt.request
            for name, traces in self._deltas(span.input, passed, attempt.start.changed):
                self._add(span, "passed", name.removeprefix("state."), traces)

    def _deltas(
        self, before: Snapshot | None, after: Snapshot | None, names: Iterable[str]
    ) -> Iterator[tuple[str, frozenset[Identity]]]:
        for name in names:
            if after is None:
                yield name, frozenset()
            elif traces := _traces(self.identities, before, after, name):
                yield name, traces

    def _add(
        self, span: Span, verb: Verb, what: str, traces: frozenset[Identity] = frozenset()
    ) -> None:
        if verb == "wrote" and Change("state", what, "edited").is_bookkeeping:
            return
        middleware = None if span.is_call else span.name
        self.effects.append(Effect(middleware, verb, what, traces, span, self._calls))


def exchanged(first: Iterable[Identity], second: Iterable[Identity]) -> frozenset[Identity]:
    """The messages that one list has more often than the other."""
    counts = Counter(first)
    counts.subtract(second)
    return frozenset(message for message, count in counts.items() if count)


def _traces(
    identities: Identities, before: Snapshot | None, after: Snapshot, name: str
) -> frozenset[Identity]:
    old, new = identities.field(before, name), identities.field(after, name)
    if old == new:
        return frozenset()
    messages = exchanged(identities.messages(before, name), identities.messages(after, name))
    return messages or frozenset({old, new})
