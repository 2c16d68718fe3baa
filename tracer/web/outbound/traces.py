"""A masked run as the timed tree that other tracers expect.

Calls carry their payloads. Hooks carry what they changed, since each would otherwise repeat the
whole conversation.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tracer.analysis import changes
from tracer.analysis.change import as_text
from tracer.errors import RefusalError
from tracer.recording.contents import Snapshot
from tracer.recording.events import Failure
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.recording.values import Message
from tracer.store.door import RunRow, Shown
from tracer.web.threads import spans

ROLES = {"human": "user", "ai": "assistant"}
"""LangChain's roles that other tools name differently."""


class DestinationError(RefusalError):
    """The other tool is out of reach, or did not take what was sent."""

    status = 424


@dataclass(frozen=True)
class Node:
    """The run itself, where `span` is None, or one of its spans."""

    row: RunRow
    recording: Recording
    span: Span | None = None

    @property
    def key(self) -> str:
        """The same each time that the run is sent."""
        return spans.span_id(self.row.run.id, self.span.id) if self.span else self.row.run.id

    @property
    def parent(self) -> "Node | None":
        return Node(self.row, self.recording, self.span.parent) if self.span else None

    @property
    def kind(self) -> str:
        return self.span.kind if self.span else "run"

    @property
    def name(self) -> str:
        if self.span is None:
            return self.row.run.agent
        return self.span.name if self.span.is_call else f"{self.span.name}.{self.span.kind}"

    @property
    def micros(self) -> tuple[int, int]:
        """Its start and end since the epoch. What never ended lasts until the run's last event."""
        run, span = self.recording, self.span
        epoch = run.start.epoch if run.start else 0
        ended = (span.end if span else None) or run.end
        last = ended.at if ended else max(((s.end or s.start).at for s in run.spans), default=0)
        start = span.start.at if span else 0
        return epoch + start, epoch + max(start, last)

    @property
    def input(self) -> Snapshot | None:
        return self.span.input if self.span else self.recording.input

    def given(self, field: str) -> Any:
        return self.input.get(field) if self.input else None

    @property
    def prompt(self) -> list[Message]:
        """The messages that a model or the run was given."""
        if self.input is None:
            return []
        system = self.given("system")
        return [*([system] if isinstance(system, Message) else []), *self.input.messages]

    @property
    def replies(self) -> list[Message]:
        if self.span is None:
            return [self.recording.answer] if self.recording.answer else []
        return list(self.span.output.messages) if self.span.output else []

    @property
    def changes(self) -> list[dict[str, str]]:
        return [
            {"change": each.title, "before": as_text(each.before), "after": as_text(each.after)}
            for each in (changes.changes_of(self.span) if self.span else ())
        ]

    @property
    def error(self) -> tuple[str, str] | None:
        """A class or status, and a message. A pause is no error."""
        end, status = (self.span or self.recording).end, self.row.run.status
        failure: Failure | None = end.error if end and end.status in ("error", "failed") else None
        if error := spans.error(failure, self.recording.contents):
            return error["type"], error["message"]
        if self.span is None and status not in ("completed", "waiting"):
            return str(status), self.row.stop_reason
        return None

    @property
    def facts(self) -> dict[str, Any]:
        """What only Tracer knows about it."""
        row, span = self.row, self.span
        facts: dict[str, Any]
        if span is None:
            facts = {"run": row.run.id, "status": str(row.run.status), "outcome": row.outcome}
            facts["findings"] = [f"{each.code}: {each.message}" for each in row.findings]
        elif span.is_call:
            facts = {"source": span.end.source if span.end else None}
        else:
            facts = {"middleware": span.name, "hook": span.kind, "changed": changes.changed(span)}
            facts |= {"effects": changes.chips(span), "self_ms": spans.milliseconds(span.self_us)}
            facts |= {"jump_requested": span.jump_requested, "jump_taken": span.jump_taken}
        return {name: value for name, value in facts.items() if value not in (None, [])}


def traces(shown: Shown) -> Iterator[list[Node]]:
    """The thread's runs that are over, each as `trace` gives it."""
    for place, run in enumerate(shown.runs):
        if not run.active and (nodes := trace(shown, place)):
            yield nodes


def trace(shown: Shown, place: int) -> list[Node]:
    """The run, then its spans, parents first; nothing if the run never began."""
    row, recording = shown.row(shown.runs[place]), shown.recordings[place]
    if recording.start is None:
        return []
    return [Node(row, recording, span) for span in (None, *recording.spans)]
