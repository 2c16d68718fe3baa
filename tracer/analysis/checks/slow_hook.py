"""A hook's own time, without the calls inside it, is a large share of the run."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from tracer.analysis import wording
from tracer.analysis.checks.contract import Fault, grouped, hook_of
from tracer.recording.runs import Recording
from tracer.recording.spans import Span

_SLOW_US = 100_000
_SLOW_TOGETHER_US = 300_000
"""Calls that are each quick enough can still add up."""
_SHARE = 0.2


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    if run.end is None or run.end.at <= _SLOW_US:
        return
    for hook, calls in grouped((s for s in run.spans if not s.is_call), hook_of).items():
        slow = [span for span in calls if _own(span) > _SLOW_US]
        spans = slow or calls
        own = sum(map(_own, spans))
        if own < _SHARE * run.end.at or (not slow and own <= _SLOW_TOGETHER_US):
            continue
        spent = f"{own / 1000:,.0f} ms in {wording.count(len(spans), 'call')}"
        share = f"{min(1, own / run.end.at):.0%} of the run"
        if 2 * sum(map(_back_off, spans)) > own:
            message = f"{hook} spent {spent} on retry back-off: {share}."
            fix = "The wait is deliberate. Fix what fails, or shorten the delay between attempts."
        else:
            message = f"{hook} took {spent}, not counting model and tool calls inside it: {share}."
            fix = "Cache the hook's work, run it less often, or move it off the request's path."
        yield Fault([spans[0].name], message, fix, sorted(spans, key=_own, reverse=True))


def _own(span: Span) -> int:
    return span.self_us or 0


def _back_off(span: Span) -> int:
    """The time between each failed attempt and the next."""
    return sum(
        following.start.at - attempt.end.at
        for attempt, following in pairwise(span.attempts)
        if attempt.end and attempt.end.status == "error"
    )
