"""A run's spans as the lines of a tree. Lines come in chunks, so that a huge run stays quick."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tracer.analysis import ghosts
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.store.door import RunRow
from tracer.web.rendering.stamps import Stamp, Stamps
from tracer.web.run.place import Place
from tracer.web.run.rows import GhostRow, Line, Row, Rows

CHUNK_ROWS = 100
"""`static/run/tree.css` gives an unloaded chunk the height of this many."""
_PIECE_ROWS = 10
"""So many rows share a stamp, and are drawn again together."""


class Piece(NamedTuple):
    first: int
    stamp: Stamp
    rows: list[Row | GhostRow]


class Chunk(NamedTuple):
    number: int
    pieces: list[Piece]
    """None of them, until the reader scrolls there."""


class Tree:
    def __init__(self, run: Recording, row: RunRow, place: Place, stamps: Stamps) -> None:
        self._place = place
        self._stamps = stamps
        self._rows = Rows(run, row, place)
        self._lines = list(self._laid_out(run))

    def chunks(self, wanted: Collection[int]) -> list[Chunk]:
        """Every chunk. Those wanted, the selected span's and a short last one have their rows."""
        lines, span = self._lines, self._place.span
        selected = (
            0 if span is None else next((n for n, x in enumerate(lines) if x.span.id == span), 0)
        )
        loaded = {*wanted, selected // CHUNK_ROWS, len(lines) // CHUNK_ROWS}
        every = range(-(-len(lines) // CHUNK_ROWS))
        return [Chunk(n, list(self._pieces(n)) if n in loaded else []) for n in every]

    def _pieces(self, chunk: int) -> Iterator[Piece]:
        start = chunk * CHUNK_ROWS
        for first in range(start, min(start + CHUNK_ROWS, len(self._lines)), _PIECE_ROWS):
            rows = [self._rows.of(line) for line in self._lines[first : first + _PIECE_ROWS]]
            yield Piece(first, self._stamps.of(first, rows), rows)

    def _laid_out(self, run: Recording) -> Iterator[Line]:
        place, skipped = self._place, defaultdict(list)
        for each in ghosts.skipped(run):
            skipped[each.after].append(each)
        pending = [Line(span, 0) for span in reversed(run.roots)]
        while pending:
            line = span, depth, attempt, ghost = pending.pop()
            if ghost:
                yield line
            elif place.fold and span.id != place.span and self._rows.is_quiet(span):
                if inside := _inside(span, depth):
                    inside[0] = inside[0]._replace(attempt=attempt)
                pending += reversed(inside)
            else:
                yield line
                if span in skipped:
                    pending += (Line(span, depth, ghost=each) for each in reversed(skipped[span]))
                if span.children and span.id not in place.closed:
                    pending += reversed(_inside(span, depth + 1))


def _inside(span: Span, depth: int) -> list[Line]:
    if len(span.attempts) < 2:
        return [Line(child, depth) for child in span.children]
    unnumbered, lines = set(range(1, len(span.attempts) + 1)), []
    for child in span.children:
        attempt = child.start.attempt
        lines.append(Line(child, depth, attempt if attempt in unnumbered else 0))
        unnumbered.discard(attempt)
    return lines
