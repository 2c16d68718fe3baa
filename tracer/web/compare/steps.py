"""The two aligned columns of one run, with its identical stretches folded."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from tracer.analysis import changes
from tracer.analysis.compare.alignment import Row
from tracer.recording.spans import Span
from tracer.store.models import Run
from tracer.web.compare.report import Column, Report
from tracer.web.run.labels import Chip, chips_of, symbol_of

PAGE = 300
_SHORTEST_FOLD = 3
_DEEPEST_INDENT = 8


@dataclass(frozen=True)
class Cell:
    span: Span
    run: Run
    depth: int

    @property
    def chips(self) -> list[Chip]:
        return chips_of(self.span, changes.chips(self.span), replay=self.run.replay)

    @property
    def symbol(self) -> str:
        return symbol_of(self.span)

    @property
    def indent(self) -> range:
        return range(min(self.depth, _DEEPEST_INDENT))


class Line(NamedTuple):
    row: Row
    cells: tuple[Cell | None, Cell | None]

    @property
    def key(self) -> str:
        return key_of(self.row)


class Fold(NamedTuple):
    start: int
    size: int


def key_of(row: Row) -> str:
    """Names a row in an address."""
    return "-".join("" if span is None else str(span) for span in (row.a, row.b))


class Steps:
    def __init__(self, report: Report, place: int) -> None:
        self.report = report
        self.place = place
        self.rows = report.pairing.rows(place)

    def line(self, row: Row) -> Line:
        cells = [
            Cell(spans[span], run, depth)
            if span in spans and (run := column.runs[self.place])
            else None
            for column, spans, span, depth in zip(
                self._columns, self._spans, (row.a, row.b), row.depths, strict=True
            )
        ]
        return Line(row, (cells[0], cells[1]))

    def find(self, key: str) -> Row | None:
        return next((row for row in self.rows if key_of(row) == key), None)

    def first_difference(self) -> Row | None:
        """The row that the verdict is about, or else this run's first differing call."""
        first = self.report.comparison.first_difference
        calls = [row for row in self.rows if row.state == "different" and self._is_call(row)]
        if first and first.run == self.report.comparison.runs[self.place].number:
            a, b = first.spans
            calls = [row for row in calls if (row.b == b if a is None else row.a == a)]
            return calls[0] if first.spans != (None, None) and calls else None
        return next(iter(calls), None)

    def folded(self, opened: Collection[str], selected: Row | None) -> Iterator[Row | Fold]:
        start = 0
        for same, group in groupby(self.rows, lambda row: row.state in ("same", "idle")):
            rows = list(group)
            is_open = str(start) in opened or "all" in opened or selected in rows
            if same and len(rows) >= _SHORTEST_FOLD and not is_open:
                yield Fold(start, len(rows))
            else:
                yield from rows
            start += len(rows)

    @property
    def _columns(self) -> tuple[Column, Column]:
        return self.report.a, self.report.b

    @cached_property
    def _spans(self) -> list[dict[int | None, Span]]:
        recordings = (column.recording(self.place) for column in self._columns)
        return [{span.id: span for span in run.spans} if run else {} for run in recordings]

    def _is_call(self, row: Row) -> bool:
        span = self._spans[0].get(row.a) or self._spans[1].get(row.b)
        return bool(span and span.is_call)
