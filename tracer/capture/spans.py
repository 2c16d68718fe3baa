"""A span that is being recorded. Its clock leaves out capture's own work."""

from abc import ABC, abstractmethod
from typing import Any

from langgraph.errors import GraphBubbleUp, GraphInterrupt

from tracer import limits
from tracer.capture import context, payloads, policy
from tracer.capture.journal import Later, guarded
from tracer.capture.versions import Taken
from tracer.recording.events import Hidden, Kind, SpanEnd, SpanStart, SpanStatus


class OpenSpan(ABC):
    """Use it around the code that it records; set `result` to what that code returned.

    Subclasses fill in what is particular to their kind, in `opening` and `closing`.
    """

    keyed = False
    """Whether the fields of its input and output are named like state keys."""
    paused = False
    """Whether its own code raised a pause."""
    result: Any = None
    start: SpanStart | None = None
    overhead = 0

    def __init__(self, place: context.Place, kind: Kind, name: str, rules: policy.Rules) -> None:
        self.place = place
        self.journal = place.scope.journal
        self.id = next(self.journal.span_ids)
        self.kind = kind
        self.name = name
        self.rules = rules
        self.hides = any(rules)

    @abstractmethod
    def opening(self, start: SpanStart) -> None: ...

    @abstractmethod
    def closing(self, end: SpanEnd, returned: bool) -> None: ...

    def __enter__(self) -> None:
        self.open()
        self._outer = context.current.get()
        context.current.set(context.Place(self.place.scope, self))

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        context.current.set(self._outer)
        self.close(error)

    @guarded
    def open(self) -> None:
        journal, place = self.journal, self.place
        scope, parent, attempt = place.scope, place.span, place.attempt
        began = journal.now() if parent and not attempt else None
        if self.id >= limits.SPANS_PER_RUN:
            journal.feed.dropped += 1
            return
        if not attempt:  # Else the parent has just checked, as it called its handler.
            journal.memory.check(parent is not None)
        if self.hides:
            scope.covered = True
        parent_id = parent.id if parent else None
        start = SpanStart(
            self.id, 0, self.kind, self.name, scope.id, scope.step, parent_id, attempt
        )
        self.opening(start)
        start.at = journal.now()
        journal.emit(start)
        self.start = start
        if parent and began is not None:
            parent.overhead += start.at - began

    @guarded
    def close(self, error: BaseException | None) -> None:
        journal = self.journal
        end = SpanEnd(self.id, journal.now(), status_of(error))
        end.overhead = self.overhead
        if self.paused:
            end.caught_pause = end.status != "interrupted"
        journal.memory.check(True)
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
        journal.catch_up()
        if self.place.span and not self.place.attempt:
            self.place.span.overhead += journal.now() - end.at

    def shown(
        self, rules: tuple[policy.Rule, ...], taken: Taken, payload: Any
    ) -> tuple[Later, Hidden | None]:
        """Publish a snapshot, or what the rules make of the payload that it was taken from."""
        if not rules:
            return self.journal.publish(taken, self.keyed), None
        fields, hidden = policy.process(rules, payload)
        return None if fields is None else self.journal.snapshot(fields), hidden


def status_of(error: BaseException | None) -> SpanStatus:
    if error is None:
        return "ok"
    if isinstance(error, GraphInterrupt):
        return "interrupted"
    return "ok" if isinstance(error, GraphBubbleUp) else "error"
