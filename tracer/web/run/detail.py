"""What the tabs show of the selected span. Nothing is read until a tab asks for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from tracer.analysis import blame, changes, nesting, pricing, wording
from tracer.analysis.change import Change, field_name
from tracer.analysis.history import History
from tracer.analysis.lineage import Entry, Touch
from tracer.recording.agents import HookCode
from tracer.recording.contents import Snapshot
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.recording.values import Message
from tracer.web.run import labels
from tracer.web.run.fields import Field, fields_of

PAGE = 40
"""Messages, changes or attempts that a tab shows at a time."""


class Section(NamedTuple):
    title: str
    changes: list[Change]


class Try(NamedTuple):
    """One call of a wrap hook's handler."""

    number: int
    status: str
    error: str
    model: str
    first: Span | None


class Sent(NamedTuple):
    message: Message
    touches: list[Touch]


@dataclass
class Detail:
    span: Span
    runs: Sequence[Recording]
    """The thread up to and including the span's run."""
    page: int = 0

    @property
    def cost(self) -> float | None:
        return pricing.cost(self.span)

    @property
    def remarks(self) -> list[labels.Remark]:
        return list(labels.remarks(self.span))

    @property
    def policy_remarks(self) -> list[labels.Remark]:
        return list(labels.policy_remarks(self.span))

    @property
    def error(self) -> Snapshot | None:
        failure = self.span.end and self.span.end.error
        return self.span.contents.snapshot(failure.detail) if failure else None

    @cached_property
    def changes(self) -> list[Change]:
        return changes.changes_of(self.span)

    @property
    def sections(self) -> list[Section]:
        shown = self.changes[self.page * PAGE : (self.page + 1) * PAGE]
        return [Section(title, list(group)) for title, group in groupby(shown, self._heading)]

    @property
    def later_changes(self) -> int:
        return max(0, len(self.changes) - (self.page + 1) * PAGE)

    @property
    def attempts(self) -> Iterator[Try]:
        first = {child.start.attempt: child for child in reversed(self.span.children)}
        for each in self.span.attempts[:PAGE]:
            number, end = each.start.attempt, each.end
            error = wording.class_name(end.error.type) if end and end.error else ""
            status = end.status if end else "running"
            yield Try(number, status, error, each.start.model, first.get(number))

    @cached_property
    def blame(self) -> blame.Blame:
        return blame.blame(self.runs, self.span, latest=PAGE * (self.page + 1))

    @property
    def blamed_fields(self) -> list[tuple[str, Touch]]:
        return [(field_name(name), touch) for name, touch in self.blame.fields.items()]

    @cached_property
    def touched(self) -> list[tuple[Touch, int]]:
        """For each middleware and kind of change: its latest, and how many messages it touched."""
        entries = [*self.blame.removed, *self.blame.messages]
        groups = defaultdict(list)
        for touch in (touch for entry in entries for touch in entry.touches):
            groups[touch.middleware, touch.op].append(touch)
        return [(touches[-1], len(touches)) for touches in groups.values()]

    @property
    def removed(self) -> list[Entry]:
        return self.blame.removed[-PAGE:]

    @cached_property
    def sent(self) -> list[Sent]:
        """A page of the input's messages, counted from the end."""
        history, entries = History.of(self.span.input), self.blame.messages
        places = range(self.earlier_messages, max(0, len(history) - self.page * PAGE))
        return [Sent(history[n], entries[n].touches if entries else []) for n in places]

    @property
    def earlier_messages(self) -> int:
        return max(0, len(History.of(self.span.input)) - (self.page + 1) * PAGE)

    @property
    def returned(self) -> list[Message]:
        history = History.of(self.span.output)
        return [history[place] for place in range(len(history))[-PAGE:]]

    @property
    def request(self) -> dict[str, Field]:
        return {field.name: field for field in fields_of(self.span.input)}

    @property
    def response(self) -> dict[str, Field]:
        return {field.name: field for field in fields_of(self.span.output)}

    @property
    def payloads(self) -> Iterator[tuple[str, list[Field]]]:
        span = self.span
        yield "Input", fields_of(span.input)
        if span.input_after is not None:
            yield "Input, as it was left", fields_of(span.input_after)
        for number, attempt in enumerate(span.attempts[:PAGE], 1):
            if attempt.start.changed:
                passed = [f for f in fields_of(attempt.request) if f.name in attempt.start.changed]
                yield f"Passed on in attempt {number}, where it differs", passed
        if span.end:
            yield "Output", fields_of(span.output)
            for title, snapshot in (
                ("Error", self.error),
                ("Interrupts", span.contents.snapshot(span.end.interrupts)),
            ):
                if snapshot:
                    yield title, fields_of(snapshot)

    @property
    def code(self) -> HookCode | None:
        return nesting.code_of(self.span)

    def _heading(self, change: Change) -> str:
        title = {"in": "On the way in", "out": "On the way out", "state": "In the state"}
        numbered = change.attempt and len(self.span.attempts) > 1
        return title[change.direction] + (f", attempt {change.attempt}" if numbered else "")
