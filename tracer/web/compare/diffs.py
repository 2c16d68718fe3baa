"""Word diffs of what two calls were sent or answered, and of two runs' answers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, Literal

from tracer.analysis import worddiff
from tracer.analysis.change import Change, as_text, field_name, name_of
from tracer.analysis.compare.contrast import Line
from tracer.analysis.history import History
from tracer.analysis.wording import count
from tracer.recording.contents import Snapshot
from tracer.recording.values import Message
from tracer.web.compare import steps
from tracer.web.compare.report import Report

MOST_DIFFS = 40
_MOST_SHARED = 2
"""A stretch of equal messages is shown if it is no longer than this, and else counted."""
_CONTEXT = 600
_LONGEST_CHANGE = 6_000

State = Literal["same", "edited", "removed", "added"]


@dataclass(frozen=True)
class Diff:
    label: str
    state: State
    a: Any = None
    b: Any = None

    @property
    def is_prose(self) -> bool:
        return isinstance(self.a or self.b, Message)

    @cached_property
    def pieces(self) -> list[worddiff.Piece]:
        if self.state == "same":
            pieces = [worddiff.Piece("equal", as_text(self.b))] if self.b is not None else []
        elif isinstance(self.a, Message) and isinstance(self.b, Message):
            pieces = Change("in", "messages", "edited", self.a, self.b).pieces
        else:
            pieces = worddiff.diff(as_text(self.a), as_text(self.b))
        return [piece._replace(text=_shortened(piece)) for piece in pieces]

    @property
    def is_long(self) -> bool:
        return sum(len(piece.text) + 40 * piece.text.count("\n") for piece in self.pieces) > 900

    @property
    def differs_unseen(self) -> bool:
        """Whether the values differ although their masked texts do not."""
        return self.state == "edited" and all(piece.op == "equal" for piece in self.pieces)


def of_call(
    report: Report, place: int, line: steps.Line, part: Literal["input", "output"]
) -> list[Diff]:
    a, b = (getattr(cell.span, part) if cell else None for cell in line.cells)
    return between(report.pairing.lines(place, line.row, part), a, b)


def between(lines: Iterable[Line], a: Snapshot | None, b: Snapshot | None) -> list[Diff]:
    """What differs, with a little of what does not. A call that stands alone is shown plainly."""
    alone = a is None or b is None
    diffs = list(_diffs(lines, a, b, alone))
    changed = [diff for diff in diffs if diff.state != "same"]
    if len(changed) <= MOST_DIFFS:
        return diffs
    rest = Diff(f"{count(len(changed) - MOST_DIFFS, 'more difference')}: open the spans", "same")
    return [*changed[:MOST_DIFFS], rest]


def of_answers(report: Report, place: int) -> list[Diff]:
    runs = [column.recording(place) for column in (report.a, report.b)]
    a, b = (run.answer if run else None for run in runs)
    same = report.comparison.runs[place].same_answer and as_text(a) == as_text(b)
    diffs = [Diff("Answer", _state(same, a, b), a, b)] if a or b else []
    states = [run.state_after if run else None for run in runs]
    old, new = (state.get("structured_response") if state else None for state in states)
    if old is not None or new is not None:
        diffs.append(Diff("Structured response", _state(same or old == new, old, new), old, new))
    return diffs


def _diffs(
    lines: Iterable[Line], a: Snapshot | None, b: Snapshot | None, alone: bool
) -> Iterator[Diff]:
    olds, news = History.of(a), History.of(b)
    for (field, same), group in groupby(lines, lambda line: (line.field, line.same or alone)):
        if field != "messages":
            old, new = (side.get(field) if side else None for side in (a, b))
            if field == "tools" and not same:
                yield from _of_tools(old, new)
            elif not same or field in ("args", "value"):
                shown = old if same and new is None else new
                yield Diff(field_name(field).capitalize(), _state(same, old, new), old, shown)
            continue
        stretch = list(group)
        if same and len(stretch) > _MOST_SHARED:
            yield Diff(
                count(len(stretch) - 1, "earlier message" if alone else "equal message"), "same"
            )
            stretch = stretch[-1:]
        for line in stretch:
            old = _at(olds, line.a)
            new = _at(news, line.b)
            if old or new:
                places = (line.a, line.b) if max(len(olds), len(news)) > 1 else (None, None)
                subject = Change("in", field, "edited", old, new, places=places).subject
                label = subject[0].upper() + subject[1:]
                yield Diff(label, _state(same, old, new), old, new or (old if same else None))


def _at(history: History, place: int | None) -> Message | None:
    return history[place] if place is not None and place < len(history) else None


def _of_tools(a: Any, b: Any) -> Iterator[Diff]:
    """Definitions are long: name the tools, and spell out only those that both have otherwise."""
    olds, news = (
        {name_of(t): t for t in each} if isinstance(each, list) else {} for each in (a, b)
    )
    redefined = [name for name in olds if olds[name] != news.get(name, olds[name])]
    if list(olds) != list(news) or not redefined:
        yield Diff("Tools", "edited", ", ".join(olds), ", ".join(news))
    for name in redefined:
        yield Diff(f"The definition of {name}", "edited", olds[name], news[name])


def _state(same: bool, a: Any, b: Any) -> State:
    return "same" if same else "added" if a is None else "removed" if b is None else "edited"


def _shortened(piece: worddiff.Piece) -> str:
    text, most = piece.text, _CONTEXT if piece.op == "equal" else _LONGEST_CHANGE
    if len(text) <= most + 100:
        return text
    return f"{text[: most // 2]} … {len(text) - most:,} characters … {text[-most // 2 :]}"
