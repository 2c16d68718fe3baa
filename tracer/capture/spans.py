"""A span that is being recorded. Its clock leaves out capture's own work."""

from abc import ABC, abstractmethod
from typing import Any

from langgraph.errors import GraphBubbleUp, GraphInterrupt

from tracer import limits
from tracer.capture import context, payloads, policy
from tracer.capture.journal import guarded
from tracer.capture.memory import Taken
from tracer.recording.events import Hidden, Kind, SpanEnd, SpanStart, SpanStatus
from tracer.recording.values import Digest


class OpenSpan(ABC):
    """Use it around the code that it records; set `result` to what that code returned.

    Subclasses fill in what is particular to their kind, in `opening` and `closing`.
    """

    keyed = False
    """Whether the fields of its input and output are named like state keys."""
    paused = False
    """Whether its own code raised a pause."""

    def __init__(self, place: context.Place, kind: Kind, name: str, rules: policy.Rules) -> None:
        self.place = place
        self.journal = place.scope.journal
        self.id = next(self.journal.span_ids)
        self.kind = kind
        self.name = name
        self.rules = rules
        self.hides = any(rules)
        self.result: Any = None
        self.overhead = 0
        self.start: SpanStart | None = None

    @abstractmethod
    def opening(self, start: SpanStart) -> None: ...

    @abstractmethod
    def closing(self, end: SpanEnd, returned: bool) -> None: ...

    def __enter__(self) -> None:
        self.open()
        self._token = context.current.set(context.Place(self.place.scope, self))

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        context.leave(self._token)
        self.close(error)

    @guarded
    def open(self) -> None:
        journal, (scope, parent, attempt) = self.journal, self.place
        began = journal.now()
        if self.id >= limits.SPANS_PER_RUN:
            journal.dropped += 1
            return
        scope.covered = scope.covered or self.hides
        parent_id = parent.id if parent else None
        start = SpanStart(
            self.id, 0, self.kind, self.name, scope.id, scope.step, parent_id, attempt
        )
        self.opening(start)
        start.at = journal.now()
        journal.emit(start)
        self.start = start
        if parent and not attempt:
            parent.overhead += start.at - began

    @guarded
    def close(self, error: BaseException | None) -> None:
        journal = self.journal
        end = SpanEnd(self.id, journal.now(), status_of(error), overhead=self.overhead)
        end.caught_pause = self.paused and end.status != "interrupted"
        journal.memory.touch()
        if self.start is None:
            return
        try:
            self.closing(end, error is None)
            if error and end.status == "error":
                end.error = journal.failure(error, self.hides)
            elif error and end.status == "interrupted" and not self.hides:
                end.interrupts = journal.snapshot(payloads.interrupts(error))
        finally:
            journal.emit(end)
        if self.place.span and not self.place.attempt:
            self.place.span.overhead += journal.now() - end.at

    def shown(
        self, rules: tuple[policy.Rule, ...], taken: Taken, payload: Any
    ) -> tuple[Digest | None, Hidden | None]:
        """Publish a snapshot, or what the rules make of the payload that it was taken from."""
        if not rules:
            return self.journal.publish(taken, self.keyed), None
        fields, hidden = policy.process(rules, payload)
        return None if fields is None else self.journal.snapshot(fields), hidden


def status_of(error: BaseException | None) -> SpanStatus:
    if isinstance(error, GraphInterrupt):
        return "interrupted"
    return "ok" if error is None or isinstance(error, GraphBubbleUp) else "error"
