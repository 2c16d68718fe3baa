"""A wrapper caught the exception that pauses a run, so no person was asked."""

from collections.abc import Iterator, Sequence

from tracer.analysis.checks.contract import Fault, again, grouped, hook_of
from tracer.recording.runs import Recording
from tracer.recording.spans import Span


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    for hook, spans in grouped(filter(_swallows, run.spans), hook_of).items():
        paused = [span for span in spans[0].walk() if span.status == "interrupted"]
        source = f" from {paused[-1].name}" if paused else ""
        result = "a reply" if spans[0].status == "ok" else "an error"
        yield Fault(
            [spans[0].name],
            f"{hook} caught a pause{source} and turned it into {result}, "
            f"so nobody was asked.{again(spans)}",
            "Add `except GraphBubbleUp: raise` (from langgraph.errors) before the catch-all.",
            [*spans, *paused[-1:]],
        )


def _swallows(span: Span) -> bool:
    paused = (each.end and each.end.status == "interrupted" for each in span.attempts)
    return bool(span.attempts) and span.status in ("ok", "error") and any(paused)
