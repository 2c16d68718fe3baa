"""Retrying wrappers inside one another multiply their attempts."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tracer.analysis import wording
from tracer.analysis.checks.contract import Fault, grouped
from tracer.analysis.checks.reasking import reasks
from tracer.analysis.history import History
from tracer.recording.runs import Recording
from tracer.recording.spans import Attempt, Span


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    inner: set[Span] = set()
    nests: dict[Span, dict[str, int]] = {}
    for span in run.spans:
        if len(span.attempts) < 2 or span in inner or _tries(span) < 2:
            continue
        retrying = [each for each in _wrapped(span) if _tries(each) > 1]
        if not any(_failed(span, each) for each in span.attempts):
            # Errors that were overcome further in are another job than judging the answer.
            retrying = [each for each in retrying if not _overcame_errors(each)]
        layers = {
            name: max(map(_tries, spans))
            for name, spans in grouped(retrying, lambda each: each.name).items()
            if len(spans) > 1 or _gave_up_and_was_retried(spans[0], span)
        }
        if layers:
            nests[span] = {span.name: _tries(span), **layers}
            inner.update(retrying)
    for names, spans in grouped(nests, lambda span: tuple(nests[span])).items():
        worst = max(spans, key=_calls)
        kind = "model" if worst.kind == "wrap_model_call" else "tool"
        product = " × ".join(map(str, nests[worst].values()))
        yield Fault(
            names,
            f"{wording.listed(names)} each retry, one inside the other: {product} attempts "
            f"made {wording.count(_calls(worst), f'{kind} call')} for one request.",
            "Keep one retrying wrapper, or have each retry different errors.",
            [worst, *spans],
        )


def _tries(span: Span) -> int:
    """The most attempts on one model or tool, where each follows a failed or disliked one.

    Falling back to another model is not a retry, and nor is a second answer that was planned.
    """
    repeats: Counter[tuple[str, int]] = Counter()
    latest: dict[tuple[str, int], Attempt] = {}
    for attempt in span.attempts:
        model = attempt.start.model, attempt.start.model_number
        if (last := latest.get(model)) and last.end and last.end.at <= attempt.start.at:
            repeats[model] += _failed(span, last) or reasks(span)
        latest[model] = attempt
    return 1 + max(repeats.values(), default=0)


def _failed(span: Span, attempt: Attempt) -> bool:
    """An inner wrapper or the tool may have turned the failure into a message."""
    if attempt.end is None:
        return False
    if attempt.end.status == "error":
        return True
    inside = (child for child in span.children if child.start.attempt == attempt.start.attempt)
    calls = [each for child in inside for each in (child, *_wrapped(child)) if each.is_call]
    if calls and calls[-1].status == "error":
        return True
    return any(message.status == "error" for message in History.of(attempt.response))


def _overcame_errors(span: Span) -> bool:
    return all(_failed(span, each) for each in span.attempts[:-1])


def _wrapped(span: Span) -> Iterator[Span]:
    """The wrap hooks and calls that the span's handler led to."""
    for child in span.children:
        if child.start.attempt:
            yield child
            yield from _wrapped(child)


def _calls(span: Span) -> int:
    return sum(each.is_call for each in _wrapped(span))


def _gave_up_and_was_retried(inner: Span, outer: Span) -> bool:
    return inner.status == "error" and inner.start.at < outer.attempts[-1].start.at
