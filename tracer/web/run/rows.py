"""What each line of the tree shows. A row holds plain values only, so that it can be stamped."""

from datetime import timedelta
from functools import cache
from typing import NamedTuple

from django.utils import timezone

from tracer.analysis import changes, ghosts
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.store.door import RunRow
from tracer.web.rendering import formats
from tracer.web.run import labels
from tracer.web.run.place import Place
from tracer.web.run.waterfall import Bar, Waterfall

_DEEPEST_INDENT = 14


class Line(NamedTuple):
    span: Span
    depth: int
    attempt: int = 0
    """Set on the first line of each attempt, where the hook around it made several."""
    ghost: ghosts.Ghost | None = None
    """A hook that `span` skipped by jumping; the line then stands for that hook."""


class GhostRow(NamedTuple):
    indent: range
    name: str
    kind: str
    is_ghost: bool = True


class Row(NamedTuple):
    indent: range
    name: str
    kind: str
    id: str
    status: str
    symbol: str
    attempt: int
    sub_agent: str
    """The name of the agent that begins with this span, if one does."""
    chips: list[labels.Chip]
    own_time: str
    since: str
    """When it began, if it is still running."""
    bars: list[Bar]
    has_inside: bool
    closed: bool
    selected: bool
    flagged: bool
    quiet: bool
    is_change: bool
    is_ghost: bool = False


class Rows:
    def __init__(self, recording: Recording, row: RunRow, place: Place) -> None:
        self._run = run = row.run
        self._place = place
        self._flagged = {span for finding in row.findings for span in finding.spans}
        self._effects = cache(changes.chips)
        elapsed = (timezone.now() - run.started) // timedelta(microseconds=1)
        self._waterfall = Waterfall.of(recording, elapsed if run.active else None)

    def is_quiet(self, span: Span) -> bool:
        """Whether a finished hook did nothing but pass on what it was given."""
        if span.is_call or span.end is None or span.id in self._flagged:
            return False
        if span.status != "ok" and not any(each.status == span.status for each in span.children):
            return False
        return all(each.start.attempt for each in span.children) and not self._effects(span)

    def of(self, line: Line) -> Row | GhostRow:
        span, indent = line.span, range(min(line.depth, _DEEPEST_INDENT))
        if line.ghost:
            return GhostRow(indent, line.ghost.name, line.ghost.kind)
        run, effects, flagged = self._run, self._effects(span), span.id in self._flagged
        running = span.end is None and run.active
        return Row(
            indent=indent,
            name=span.name,
            kind=span.kind,
            id=str(span.id),
            status=span.status,
            symbol=labels.symbol_of(span) if span.end else "loader-circle" if running else "unplug",
            attempt=line.attempt,
            sub_agent=_sub_agent(span),
            chips=labels.chips_of(span, effects, replay=run.replay),
            own_time=formats.duration(span.self_us) if span.end else "unfinished",
            since=formats.after(run.started, span.start.at) if running else "",
            bars=self._waterfall.bars(span),
            has_inside=bool(span.children),
            closed=span.id in self._place.closed,
            selected=span.id == self._place.span,
            flagged=flagged,
            quiet=self.is_quiet(span),
            is_change=flagged or (not span.is_call and bool(effects)),
        )


def _sub_agent(span: Span) -> str:
    parent = span.parent
    begins = parent and parent.start.scope != span.start.scope and parent.children[0] is span
    return span.agent.name if begins else ""
