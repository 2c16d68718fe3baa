"""Where a run's time went: which hook took most, and which parts of a span were its own."""

from collections import defaultdict
from operator import attrgetter
from typing import Literal, NamedTuple

from tracer.recording.runs import Recording
from tracer.recording.spans import Attempt, Span

_THINNEST = 0.8
"""Percent of the run. A quicker span would not be seen at all."""


class Bar(NamedTuple):
    kind: Literal["own", "inner"]
    x: float
    width: float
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
        if not span.is_call and span.status in ("ok", "error"):
            by_hook[span.name, span.kind].append(Slowest(span, span.self_us or 0, 1))
    own = attrgetter("own_us")
    totals = (
        Slowest(max(each, key=own).span, sum(map(own, each)), len(each))
        for each in by_hook.values()
    )
    return max(totals, key=own, default=None)


def length_us(run: Recording, elapsed_us: int = 0) -> int:
    """How far the waterfall reaches: to the end, or to the latest moment that is known."""
    if run.end:
        return max(run.end.at, 1)
    return max([1, elapsed_us, *(span.end.at if span.end else span.start.at for span in run.spans)])


def bars(span: Span, length_us: int) -> list[Bar]:
    """The whole span as inner time, and over it each stretch of its own time."""

    def stop(each: Span | Attempt) -> int:
        return each.end.at if each.end else length_us

    def bar(kind: Literal["own", "inner"], begin: int, finish: int) -> Bar:
        width = max(_THINNEST, 100 * (finish - begin) / length_us)
        return Bar(kind, round(min(100 * begin / length_us, 100 - width), 1), round(width, 1))

    inner: list[Span | Attempt] = [*span.attempts, *span.children]
    if not inner:
        return [bar("own", span.start.at, stop(span))]
    found, reached = [bar("inner", span.start.at, stop(span))], span.start.at
    for begin, finish in [*sorted((each.start.at, stop(each)) for each in inner), (stop(span), 0)]:
        if 200 * (begin - reached) / length_us >= _THINNEST:
            found.append(bar("own", reached, begin))
        reached = max(reached, finish)
    return found
