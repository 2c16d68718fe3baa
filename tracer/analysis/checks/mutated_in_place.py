"""A hook edited the state or request that it was given, instead of returning a change."""

from collections.abc import Iterator, Sequence

from tracer.analysis import wording
from tracer.analysis.changes import distinct
from tracer.analysis.checks.contract import Fault, again, grouped, hook_of
from tracer.recording.runs import Recording
from tracer.recording.spans import Span

_REQUEST_ATTRIBUTES = {
    "system": "system_message",
    "settings": "model_settings",
    "name": 'tool_call["name"]',
    "args": 'tool_call["args"]',
    "id": 'tool_call["id"]',
}


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    yield from _edits(run)
    yield from _assignments(run)


def _assignments(run: Recording) -> Iterator[Fault]:
    setters = (span for span in run.spans if span.end and span.end.assigned)
    for hook, spans in grouped(setters, hook_of).items():
        keys = distinct([key for span in spans if span.end for key in span.end.assigned])
        first, update = spans[0], f'{{"{keys[0]}": ...}}'
        what = wording.listed(_spelled(first, f"state.{key}") for key in keys)
        yield Fault(
            [first.name],
            f"{hook} set {what} in place, which has no effect{' after the call' * first.is_wrap}: "
            f"only what a hook returns is written to the state.{again(spans)}",
            f"Return the new value, as in {update}."
            if first.is_node
            else f"Write the state with Command(update={update}), "
            "or pass request.override(...) to the handler.",
            spans,
        )


def _edits(run: Recording) -> Iterator[Fault]:
    mutators = (span for span in run.spans if span.end and span.end.mutated and not span.is_call)
    for hook, spans in grouped(mutators, hook_of).items():
        first = spans[0]
        fields = distinct([field for span in spans if span.end for field in span.end.mutated])
        what = wording.listed(_spelled(first, field) for field in fields)
        sharer = (
            "later runs of the agent use the same list"
            if "tools" in fields
            else "the object is shared"
        )
        yield Fault(
            [first.name],
            f"{hook} changed {what} in place. "
            f"The change may outlive the run: {sharer}.{again(spans)}",
            "Leave the state as it is, and return the changed copies as an update."
            if first.is_node
            else "Copy what you change, and pass request.override(...) to the handler.",
            spans,
        )


def _spelled(span: Span, field: str) -> str:
    """The field as the hook's code would write it."""
    if span.is_node:
        return f'state["{field.removeprefix("state.")}"]'
    if field.startswith("state."):
        return f'request.state["{field.removeprefix("state.")}"]'
    return f"request.{_REQUEST_ATTRIBUTES.get(field, field)}"
