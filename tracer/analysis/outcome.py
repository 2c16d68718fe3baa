"""How a run ended, or where it is now, as a sentence that names the middleware."""

from typing import Literal, NamedTuple

from tracer.analysis import decisions, wording
from tracer.analysis.changes import short_circuited
from tracer.analysis.nesting import by_end, is_agents_model_call
from tracer.recording.runs import Recording
from tracer.recording.spans import Span

Code = Literal[
    "running",
    "answered",
    "recovered",
    "short_circuited",
    "stopped",
    "gave_up",
    "waiting",
    "failed",
    "cancelled",
]


class Outcome(NamedTuple):
    code: Code
    sentence: str
    span: Span | None = None
    """The span that decided it."""


def outcome(run: Recording) -> Outcome:
    if run.end is None:
        return Outcome("running", "Running")
    if run.status == "cancelled":
        return Outcome("cancelled", "Cancelled")
    if run.status == "waiting":
        asked = decisions.pending(run)
        what = "approval" if any(each.tool for each in asked) else "input"
        return Outcome("waiting", f"Waiting for {what}", asked[0].span if asked else None)
    if run.status == "failed":
        source = _raiser(run)
        where = f" in {_place(source)}" if source else ""
        error = f": {wording.class_name(run.end.error.type)}" if run.end.error else ""
        return Outcome("failed", f"Failed{where}{error}", source)
    return _completed(run)


def current(run: Recording) -> Span | None:
    """The innermost span that is still open."""
    unfinished = (span for span in reversed(run.spans) if span.end is None)
    return None if run.end else next(unfinished, None)


def doing(span: Span) -> str:
    """What an open span is busy with."""
    if span.is_call:
        caller = span.caller
        return f"Calling {_place(span)}" + (f" for {caller.name}" if caller else "")
    back = span.attempts[-1].end if span.attempts else None
    failed = f", after attempt {back.attempt} failed" if back and back.status == "error" else ""
    return f"In {span.name}.{span.kind}{failed}"


def _place(span: Span) -> str:
    return f"{span.kind} {span.name}" if span.is_call else span.name


def _raiser(run: Recording) -> Span | None:
    """The innermost span that the run's error came out of."""
    source, level = None, run.roots
    while failed := [span for span in level if span.end and span.end.error]:
        span = failed[-1]
        if source and _error_type(span) != _error_type(source):
            break
        source, level = span, span.children
    return source


def _error_type(span: Span) -> str:
    return span.end.error.type if span.end and span.end.error else ""


def _completed(run: Recording) -> Outcome:
    own = [span for span in run.spans if span.start.scope == 0]
    for span in reversed(by_end(own)):
        if is_agents_model_call(span):
            break
        if span.jump_taken == "end" and span.kind != "after_agent":
            return Outcome("stopped", f"Stopped by {span.name}", span)
        if span.kind == "wrap_model_call" and short_circuited(span):
            return Outcome("short_circuited", f"Answered by {span.name}", span)
    failures = [span for span in run.spans if span.is_call and span.status == "error"]
    if not failures:
        return Outcome("answered", "Answered")
    after = wording.count(len(failures), "failure")
    calls = list(filter(is_agents_model_call, own))
    if calls and calls[-1].status == "error":
        catcher = calls[-1]
        while catcher.parent and catcher.status == "error":
            catcher = catcher.parent
        return Outcome("gave_up", f"{catcher.name} gave up after {after}", catcher)
    return Outcome("recovered", f"Recovered after {after}", failures[0])
