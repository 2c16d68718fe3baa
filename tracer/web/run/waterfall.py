"""Where a run's time went: which hook took most, and which parts of a span were its own."""

from collections import defaultdict
from operator import attrgetter
from typing import Literal, NamedTuple, Self

from tracer.recording.runs import Recording
from tracer.recording.spans import Attempt, Span

_THINNEST = 0.8
"""Percent of the run. A quicker span would not be seen at all."""


class Bar(NamedTuple):
    kind: Literal["own", "inner"]
    x: str
    width: str
    """Both in percent of the run."""


class Slowest(NamedTuple):
    span: Span
    """Its longest invocation."""
    own_us: int
    calls: int


def slowest(run: Recording) -> Slowest | None:
    """The hook with the most time of its own, over all its invocations."""
    by_hook = defaultdict(list)
    for span in run.spans:
        if span.end and span.end.status in ("ok", "error") and not span.is_call:
            by_hook[span.start.name, span.start.kind].append(span)
    totals = []
    for spans in by_hook.values():
        own = [span.self_us or 0 for span in spans]
        totals.append(Slowest(spans[own.index(max(own))], sum(own), len(own)))
    return max(totals, key=attrgetter("own_us"), default=None)


class Waterfall(NamedTuple):
    now_us: int
    """The run's end, or the latest moment that is known. An open span reaches here."""
    length_us: int

    @classmethod
    def of(cls, run: Recording, elapsed_us: int | None) -> Self:
        """Give `elapsed_us` while the run is live. Its scale then doubles, so bars stay put."""
        if run.end:
            return cls(run.end.at, max(run.end.at, 1))
        now = max([elapsed_us or 1, *((span.end or span.start).at for span in run.spans)])
        return cls(now, now if elapsed_us is None else 1 << now.bit_length())

    def bars(self, span: Span) -> list[Bar]:
        """The whole span as inner time, and over it each stretch of its own time."""
        inner: list[Span | Attempt] = [*span.attempts, *span.children]
        reached, stop = self._extent(span)
        if not inner:
            return [self._bar("own", reached, stop)]
        found = [self._bar("inner", reached, stop)]
        for begin, finish in [*sorted(map(self._extent, inner)), (stop, 0)]:
            if 200 * (begin - reached) / self.length_us >= _THINNEST:
                found.append(self._bar("own", reached, begin))
            reached = max(reached, finish)
        return found

    def _extent(self, each: Span | Attempt) -> tuple[int, int]:
        return each.start.at, each.end.at if each.end else self.now_us

    def _bar(self, kind: Literal["own", "inner"], begin: int, finish: int) -> Bar:
        width = max(_THINNEST, 100 * (finish - begin) / self.length_us)
        return Bar(kind, f"{min(100 * begin / self.length_us, 100 - width):.1f}", f"{width:.1f}")
