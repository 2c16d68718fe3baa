"""A span: one hook invocation, model call or tool call, joined from its events."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from tracer.recording.agents import NODE_HOOKS, WRAP_HOOKS, AgentCode
from tracer.recording.contents import Contents, Snapshot
from tracer.recording.events import Back, Kind, Pass, SpanEnd, SpanStart, SpanStatus, Step


@dataclass(slots=True, eq=False)
class Attempt:
    """One call of a wrap hook's handler."""

    start: Pass
    contents: Contents
    end: Back | None = None

    @property
    def request(self) -> Snapshot | None:
        return self.contents.snapshot(self.start.request)

    @property
    def response(self) -> Snapshot | None:
        return self.contents.snapshot(self.end.response) if self.end else None


@dataclass(slots=True, eq=False)
class Span:
    """`start`, `end` and `step` hold the facts; the properties read content on demand."""

    start: SpanStart
    agent: AgentCode
    contents: Contents = field(repr=False)
    parent: Span | None = field(default=None, repr=False)
    children: list[Span] = field(default_factory=list, repr=False)
    attempts: list[Attempt] = field(default_factory=list)
    end: SpanEnd | None = None
    step: Step | None = None
    """The graph step that the span ran in, once that step's writes are applied."""
    text: str = ""
    """The tokens so far of a reply in progress."""

    @property
    def id(self) -> int:
        return self.start.span

    @property
    def kind(self) -> Kind:
        return self.start.kind

    @property
    def name(self) -> str:
        return self.start.name

    @property
    def status(self) -> SpanStatus:
        return self.end.status if self.end else "running"

    @property
    def is_node(self) -> bool:
        return self.start.kind in NODE_HOOKS

    @property
    def is_wrap(self) -> bool:
        return self.start.kind in WRAP_HOOKS

    @property
    def is_call(self) -> bool:
        return self.start.kind in ("model", "tool")

    @property
    def input(self) -> Snapshot | None:
        return self.contents.snapshot(self.start.input)

    @property
    def output(self) -> Snapshot | None:
        return self.contents.snapshot(self.end.output) if self.end else None

    @property
    def input_after(self) -> Snapshot | None:
        """The input as the span left it, where it was changed in place."""
        return self.contents.snapshot(self.end.input_after) if self.end else None

    @property
    def state_after(self) -> Snapshot | None:
        """The state once the reducers had applied this span's step."""
        return self.contents.snapshot(self.step.after) if self.step else None

    @property
    def jump_requested(self) -> str | None:
        return self.end.jump if self.end else None

    @property
    def jump_taken(self) -> str | None:
        return self.step.jump if self.step and self.jump_requested else None

    @property
    def caller(self) -> Span | None:
        """The hook or tool whose own code made this call; None for the agent's own calls."""
        span = self
        while span.parent and span.start.attempt:
            span = span.parent
        return span.parent

    @property
    def duration_us(self) -> int | None:
        return max(0, self.end.at - self.start.at) if self.end else None

    @property
    def self_us(self) -> int | None:
        """The duration without the spans inside, the handler's calls, or capture's own work."""
        if self.end is None:
            return None
        stop = self.end.at
        inner = [(each.start.at, each.end.at if each.end else stop) for each in self.attempts]
        inner += [(each.start.at, each.end.at if each.end else stop) for each in self.children]
        own, reached = -self.end.overhead, self.start.at
        for begin, finish in sorted(inner):
            own += max(0, min(begin, stop) - reached)
            reached = max(reached, finish)
        return max(0, own + max(0, stop - reached))

    def walk(self) -> Iterator[Span]:
        """This span and all inside it, parents first."""
        pending = [self]
        while pending:
            span = pending.pop()
            yield span
            pending.extend(reversed(span.children))
