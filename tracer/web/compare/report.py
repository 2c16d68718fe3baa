"""A comparison as people read it: a verdict in sentences, and totals. All of it is masked."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from tracer.analysis.compare.comparison import Comparison
from tracer.analysis.summary import Summary
from tracer.analysis.wording import count, listed
from tracer.recording.runs import Recording
from tracer.runner import comparing
from tracer.runner.bulk.judging import leak_sentence
from tracer.runner.comparing import Side
from tracer.store import door
from tracer.store.models import Run, Status
from tracer.web.rendering import formats

_STOPS = (Status.DIVERGED, Status.BLOCKED, Status.CANCELLED, Status.ABANDONED, Status.FAILED)
_MOST_RUNS = 8


class Headline(NamedTuple):
    text: str
    icon: str
    tone: str


class Total(NamedTuple):
    name: str
    a: float | None
    b: float | None
    spell: Callable[..., str] = formats.count
    caveat: str = ""
    """Why the figures are not what two real runs would give."""

    @property
    def spelled(self) -> tuple[str, str]:
        return self.spell(self.a), self.spell(self.b)


class Column:
    """One side, through the door."""

    def __init__(self, side: Side, runs: list[Run | None]) -> None:
        self.side = side
        self.runs = runs
        """Its run in each pair of runs."""
        self.shown = door.open_thread(side.thread)

    @cached_property
    def rows(self) -> list[door.RunRow]:
        return [self.shown.row(run) for run in self.side.runs]

    def row(self, place: int) -> door.RunRow | None:
        return self.shown.row(run) if (run := self.runs[place]) else None

    def recording(self, place: int) -> Recording | None:
        return self.shown.recording(run) if (run := self.runs[place]) else None

    def total(self, figure: Callable[[Summary], float | None]) -> float | None:
        figures = [value for row in self.rows if (value := figure(row.summary)) is not None]
        return sum(figures) if figures else None


class Report:
    def __init__(self, a: str, b: str) -> None:
        self.pairing = comparing.pair(a, b)
        self.a = Column(self.pairing.a, [run for run, _ in self.pairing.runs])
        self.b = Column(self.pairing.b, [run for _, run in self.pairing.runs])

    @property
    def comparison(self) -> Comparison:
        return self.pairing.comparison

    @property
    def url(self) -> str:
        return address(self.pairing.a.id, self.pairing.b.id)

    @property
    def titles(self) -> tuple[str, str]:
        return ("Original", "Replay") if self.pairing.is_replay else ("A", "B")

    @cached_property
    def stop(self) -> door.RunRow | None:
        """The run at which the runner stopped the replay."""
        last = self.b.rows[-1] if self.b.rows and self.pairing.b.thread.origin_id else None
        if not (last and last.stop_reason and last.run.status in _STOPS):
            return None
        return None if last.run.status == self.a.rows[-1].run.status else last

    @property
    def awaits_decision(self) -> bool:
        """The replay has stopped at a question that the original's decisions do not answer."""
        waits = [side.runs[-1].status == Status.WAITING for side in (self.a.side, self.b.side)]
        return self.pairing.is_replay and self.comparison.finished and waits == [False, True]

    @cached_property
    def stand_ins(self) -> int:
        return sum(row.summary.stand_ins for side in (self.a, self.b) for row in side.rows)

    @property
    def headline(self) -> Headline:
        first = self.comparison.first_difference
        if not self.comparison.finished:
            text = "Replaying" if self.pairing.is_replay else "Still running"
            return Headline(text, "loader-circle", "info running")
        if first is None:
            return Headline("Identical", "circle-check", "good")
        if self.stop:
            look = formats.STATUSES[self.stop.run.status]
            return Headline(f"{look.label} in run {self.stop.run.number}", look.icon, look.tone)
        text = f"Different because of {first.middleware}" if first.middleware else "Different"
        return Headline(text, "columns-2", "warn")

    @cached_property
    def verdict(self) -> list[str]:
        return [*self._difference(), *self._consequences(), *self._caveats()]

    @cached_property
    def totals(self) -> list[Total]:
        def both(figure: Callable[[Summary], float | None]) -> tuple[float | None, float | None]:
            return self.a.total(figure), self.b.total(figure)

        sides = self.pairing.a, self.pairing.b
        guess = f"It rests on {count(self.stand_ins, 'stand-in')}." if self.stand_ins else ""
        taped = "The tape answers at once." if any(side.thread.mode for side in sides) else ""
        costs = both(lambda run: run.cost)
        leaks = (len({escape.mask for escape in side.escapes}) for side in sides)
        return [
            Total("Model calls", *both(lambda run: run.model_calls), caveat=guess),
            Total("Tool calls", *both(lambda run: run.tool_calls), caveat=guess),
            Total("Tokens", *both(lambda run: run.tokens), caveat=guess),
            Total("Cost", *costs, formats.money, guess if any(costs) else ""),
            Total("Time", *both(lambda run: run.duration_us), formats.duration, taped),
            Total("Values exposed", next(leaks), next(leaks), caveat=guess),
        ]

    def _difference(self) -> Iterator[str]:
        first = self.comparison.first_difference
        if first:
            yield first.message
        elif self.comparison.finished:
            yield "Models and tools were sent the same things, and every run ended the same way."
        else:
            yield "No difference so far."
        if self.stop:
            yield self.stop.stop_reason
        if self.awaits_decision:
            yield "The replay is waiting: no recorded decision is about this request."

    def _consequences(self) -> Iterator[str]:
        first = self.comparison.first_difference
        if not (first and self.comparison.finished):
            return
        if escapes := self.pairing.new_escapes:
            yield leak_sentence(escapes)
        pairs = [pair for pair in self.comparison.runs if pair.a and pair.b]
        changed = [str(pair.number) for pair in pairs if not pair.same_answer]
        if self.stop or self.awaits_decision or (first.kind == "answer" and len(changed) == 1):
            return
        if len(changed) > _MOST_RUNS:
            yield f"The answer differs in {count(len(changed), 'run')}."
        elif changed:
            yield f"The answer differs in run{'s' * (len(changed) > 1)} {listed(changed)}."
        elif not self.stand_ins and all(pair.same_answer for pair in self.comparison.runs):
            yield "The answers are the same."

    def _caveats(self) -> Iterator[str]:
        if self.stand_ins:
            are = "is a stand-in" if self.stand_ins == 1 else "are stand-ins"
            yield (
                f"{count(self.stand_ins, 'answer')} {are}, recorded for a different request: "
                "only a live replay shows what would really have been said."
            )
        if unrecorded := self.comparison.unrecorded:
            yield f"{count(unrecorded, 'call')} had no recorded payload to compare."


def address(a: str, b: str) -> str:
    return f"/compare?a={a}&b={b}"
