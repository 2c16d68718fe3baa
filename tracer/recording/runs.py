"""A recording: one run, assembled from whichever of its events have arrived."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from tracer.recording.agents import AgentCode
from tracer.recording.contents import Contents, Snapshot
from tracer.recording.events import (
    AnyEvent,
    Back,
    Pass,
    RunEnd,
    RunStart,
    RunStatus,
    SpanEnd,
    SpanStart,
    Step,
    SubAgent,
    Text,
)
from tracer.recording.spans import Attempt, Span
from tracer.recording.values import Digest, Message

_UNKNOWN_AGENT = AgentCode("")


@dataclass(slots=True, eq=False)
class Recording:
    contents: Contents = field(repr=False)
    agent: AgentCode = _UNKNOWN_AGENT
    start: RunStart | None = None
    end: RunEnd | None = None
    spans: list[Span] = field(default_factory=list)
    """Every span, in order of start."""
    steps: list[Step] = field(default_factory=list)
    """Every step, of sub-agents too, in order."""
    unplaced: int = 0
    """Events that were unreadable, or whose span never started."""

    @property
    def status(self) -> RunStatus:
        return self.end.status if self.end else "running"

    @property
    def roots(self) -> list[Span]:
        return [span for span in self.spans if span.parent is None]

    @property
    def input(self) -> Snapshot | None:
        return self.contents.snapshot(self.start.input) if self.start else None

    @property
    def setting(self) -> Snapshot | None:
        return self.contents.snapshot(self.start.setting) if self.start else None

    @property
    def state_before(self) -> Snapshot | None:
        return self.contents.snapshot(self.start.state) if self.start else None

    @property
    def state_after(self) -> Snapshot | None:
        return self.contents.snapshot(self.end.state) if self.end else None

    @property
    def answer(self) -> Message | None:
        """The last AI message that the run ended with, unless it is left from an earlier run."""
        before, after = self.state_before, self.state_after
        for message in after.newest_first() if after else ():
            if message.role == "human":
                break
            if message.role == "ai":
                resumed = self.start is not None and self.start.resumed
                inherited = before and not resumed and message.digest in before.message_digests
                return None if inherited else message
        return None


def assemble(
    events: Iterable[AnyEvent | None],
    contents: Contents,
    agents: Callable[[Digest], AgentCode | None],
) -> Recording:
    """Join a run's events, given in sequence order. Gaps and unreadable events are tolerated."""
    run = Recording(contents)
    spans: dict[int, Span] = {}
    scopes: dict[int, AgentCode] = {}
    in_step: defaultdict[tuple[int, int], list[Span]] = defaultdict(list)
    attempts: dict[tuple[int, int], Attempt] = {}
    for event in events:
        if type(event) is SpanStart and event.span not in spans:
            parent = None if event.parent is None else spans.get(event.parent)
            span = Span(event, scopes.get(event.scope, _UNKNOWN_AGENT), contents, parent)
            spans[event.span] = span
            in_step[event.scope, event.step].append(span)
            if parent:
                parent.children.append(span)
        elif type(event) is SpanEnd and event.span in spans:
            spans[event.span].end = event
        elif type(event) is Step:
            run.steps.append(event)
            for span in in_step.pop((event.scope, event.step), ()):
                span.step = event
        elif type(event) is Pass and event.span in spans:
            attempts[event.span, event.attempt] = attempt = Attempt(event, contents)
            spans[event.span].attempts.append(attempt)
        elif type(event) is Back and (event.span, event.attempt) in attempts:
            attempts[event.span, event.attempt].end = event
        elif type(event) is Text and event.span in spans:
            spans[event.span].text += event.text
        elif type(event) is RunStart:
            run.start = event
            run.agent = scopes[0] = agents(event.agent) or _UNKNOWN_AGENT
        elif type(event) is SubAgent:
            scopes[event.scope] = agents(event.agent) or _UNKNOWN_AGENT
        elif type(event) is RunEnd:
            run.end = event
        else:
            run.unplaced += 1
    run.spans = list(spans.values())
    return run
