"""What the right-hand pane shows of the selected row. With no row, it is the runs' answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tracer.analysis.change import Change
from tracer.analysis.changes import changes_of
from tracer.analysis.compare.contrast import contrast
from tracer.recording.spans import Span
from tracer.runner import replays
from tracer.store.door import RunRow
from tracer.web.compare import diffs
from tracer.web.compare.diffs import Diff
from tracer.web.compare.report import Report
from tracer.web.compare.steps import Cell, Line
from tracer.web.run.labels import Remark, policy_remarks, remarks


class Half(NamedTuple):
    """One run's side of the row."""

    title: str
    cell: Cell | None

    @property
    def changes(self) -> list[Change]:
        return changes_of(self.cell.span)[: diffs.MOST_DIFFS] if self.cell else []

    @property
    def remarks(self) -> list[Remark]:
        return [*remarks(self.cell.span), *policy_remarks(self.cell.span)] if self.cell else []


@dataclass
class Detail:
    report: Report
    place: int
    line: Line | None

    @property
    def span(self) -> Span | None:
        return next((half.cell.span for half in self.halves if half.cell), None)

    @property
    def halves(self) -> list[Half]:
        return list(map(Half, self.report.titles, self.line.cells if self.line else ()))

    @cached_property
    def sent(self) -> list[Diff]:
        if self.line is None:
            return diffs.of_answers(self.report, self.place)
        return diffs.of_call(self.report, self.place, self.line, "input")

    @cached_property
    def answered(self) -> list[Diff]:
        return diffs.of_call(self.report, self.place, self.line, "output") if self.line else []

    @property
    def outcomes(self) -> list[tuple[str, RunRow | None]]:
        rows = self.report.a.row(self.place), self.report.b.row(self.place)
        return list(zip(self.report.titles, rows, strict=True))

    @cached_property
    def nearest(self) -> list[Diff]:
        """For the call that the tape could not answer: how the most similar request differs."""
        beside, cell = self.line.cells if self.line else (None, None)
        miss = replays.miss_of(cell.run) if cell else None
        if not (cell and miss and miss.nearest and miss.call.id == cell.span.id):
            return []
        if beside and (beside.run, beside.span.id) == (miss.nearest_run, miss.nearest.id):
            return []
        # A replay shares its origin's masks, so here the masked requests can be contrasted.
        old, new = miss.nearest.input, miss.call.input
        return diffs.between(contrast(old, new), old, new)
