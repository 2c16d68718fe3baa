"""A hook caught the exception that pauses a run, so no person was asked."""

from collections.abc import Iterator, Sequence

from tracer.analysis.checks.contract import Fault, again, grouped, hook_of
from tracer.recording.runs import Recording
from tracer.recording.spans import Span


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    for hook, spans in grouped(filter(_swallows, run.spans), hook_of).items():
        paused = [span for span in spans[0].walk() if span.status == "interrupted"]
        own = _caught_its_own(spans[0])
        source = f" from {paused[-1].name}" if paused else ""
        pause = "its own interrupt()" if own else f"a pause{source}"
        result = "went on" if own else "turned it into a reply"
        if spans[0].status == "error":
            result = "turned it into an error"
        yield Fault(
            [spans[0].name],
            f"{hook} caught {pause} and {result}, so nobody was asked.{again(spans)}",
            "Add `except GraphBubbleUp: raise` (from langgraph.errors) before the catch-all.",
            [*spans, *paused[-1:]],
        )


def _caught_its_own(span: Span) -> bool:
    return span.end is not None and span.end.caught_pause and not span.is_call


def _swallows(span: Span) -> bool:
    if _caught_its_own(span):
        return True
    paused = (each.end and each.end.status == "interrupted" for each in span.attempts)
    return bool(span.attempts) and span.status in ("ok", "error") and any(paused)
