"""A run's spans as the rows of a tree. Rows come in chunks, so that a huge run stays quick."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

from django.utils import timezone

from tracer.analysis import changes, ghosts
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.store.door import RunRow
from tracer.web.run import waterfall
from tracer.web.run.labels import Chip, chips_of
from tracer.web.run.place import Place

CHUNK_ROWS = 100
"""`static/run/tree.css` gives an unloaded chunk the height of this many."""
_DEEPEST_INDENT = 14
_SYMBOLS = {"model": "sparkles", "tool": "wrench"}


@dataclass(eq=False)
class Row:
    tree: "Tree"
    span: Span
    depth: int
    attempt: int = 0
    """Set on the first row of each attempt, where the hook around it made several."""
    ghost: ghosts.Ghost | None = None
    """A hook that `span` skipped by jumping; the row then stands for that hook."""
    has_inside: bool = False

    @property
    def indent(self) -> range:
        return range(min(self.depth, _DEEPEST_INDENT))

    @property
    def sub_agent(self) -> str:
        """The name of the agent that begins with this span, if one does."""
        parent = self.span.parent
        begins = parent and parent.start.scope != self.span.start.scope
        return self.span.agent.name if begins and parent and parent.children[0] is self.span else ""

    @cached_property
    def chips(self) -> list[Chip]:
        return chips_of(self.span, replay=self.tree.row.run.replay)

    @property
    def symbol(self) -> str:
        if self.span.end is None:
            return "loader-circle" if self.tree.row.run.active else "unplug"
        return _SYMBOLS.get(self.span.kind, "layers" if self.span.is_wrap else "workflow")

    @property
    def flagged(self) -> bool:
        return self.span.id in self.tree.flagged

    @property
    def is_change(self) -> bool:
        return self.flagged or (not self.span.is_call and bool(changes.chips(self.span)))

    @property
    def quiet(self) -> bool:
        return self.tree.is_quiet(self.span)

    @property
    def bars(self) -> list[waterfall.Bar]:
        return waterfall.bars(self.span, self.tree.length_us)


class Chunk(NamedTuple):
    number: int
    rows: list[Row]
    """None of them, until the reader scrolls there."""


class Tree:
    def __init__(self, run: Recording, row: RunRow, place: Place) -> None:
        self.run = run
        self.place = place
        self.row = row
        self.flagged = {span for finding in row.findings for span in finding.spans}
        elapsed = timezone.now() - row.run.started if row.run.active else timedelta()
        self.length_us = waterfall.length_us(run, elapsed // timedelta(microseconds=1))
        self.rows = list(self._rows())

    def chunks(self, wanted: Collection[int]) -> list[Chunk]:
        """Every chunk. Those wanted, the selected span's and a short last one have their rows."""
        selected = (n for n, row in enumerate(self.rows) if row.span.id == self.place.span)
        loaded = {*wanted, next(selected, 0) // CHUNK_ROWS, len(self.rows) // CHUNK_ROWS}
        every = range(-(-len(self.rows) // CHUNK_ROWS))
        return [self.chunk(number) if number in loaded else Chunk(number, []) for number in every]

    def chunk(self, number: int) -> Chunk:
        return Chunk(number, self.rows[number * CHUNK_ROWS : (number + 1) * CHUNK_ROWS])

    def is_quiet(self, span: Span) -> bool:
        """Whether a finished hook did nothing but pass on what it was given."""
        if span.is_call or span.end is None or span.id in self.flagged:
            return False
        if span.status != "ok" and not any(each.status == span.status for each in span.children):
            return False
        return all(each.start.attempt for each in span.children) and not changes.chips(span)

    def _rows(self) -> Iterator[Row]:
        skipped = defaultdict(list)
        for ghost in ghosts.skipped(self.run):
            skipped[ghost.after].append(ghost)
        pending = [Row(self, span, 0) for span in reversed(self.run.roots)]
        while pending:
            row = pending.pop()
            span = row.span
            if row.ghost:
                yield row
            elif self.place.fold and span.id != self.place.span and self.is_quiet(span):
                inside = self._inside(span, row.depth)
                if inside:
                    inside[0].attempt = row.attempt
                pending += reversed(inside)
            else:
                row.has_inside = bool(span.children)
                yield row
                pending += (Row(self, span, row.depth, ghost=g) for g in reversed(skipped[span]))
                if span.id not in self.place.closed:
                    pending += reversed(self._inside(span, row.depth + 1))

    def _inside(self, span: Span, depth: int) -> list[Row]:
        unnumbered = set(range(1, len(span.attempts) + 1)) if len(span.attempts) > 1 else set()
        rows = []
        for child in span.children:
            attempt = child.start.attempt
            rows.append(Row(self, child, depth, attempt if attempt in unnumbered else 0))
            unnumbered.discard(attempt)
        return rows
