"""The caller saw a reply's tokens before a hook replaced that reply."""

from collections.abc import Iterator, Sequence

from tracer.analysis.change import Change
from tracer.analysis.changes import changes_of
from tracer.analysis.checks.contract import Fault, again, grouped, hook_of
from tracer.analysis.history import History
from tracer.analysis.nesting import is_agents_model_call
from tracer.recording.runs import Recording
from tracer.recording.spans import Span


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    if not any(span.end and span.end.streamed for span in run.spans):
        return
    latest: dict[int, Span] = {}
    replaced: dict[Span, Span] = {}
    for span in sorted(run.spans, key=lambda each: each.end.at if each.end else 0):
        if is_agents_model_call(span):
            latest[span.start.scope] = span
        elif span.kind in ("wrap_model_call", "after_model", "after_agent"):
            call = latest.get(span.start.scope)
            if call and any(_takes_back(change, call) for change in changes_of(span)):
                replaced[span] = call
    for hook, spans in grouped(replaced, hook_of).items():
        yield Fault(
            [spans[0].name],
            f"{hook} replaced a reply whose tokens had already gone to the caller's stream."
            + again(spans),
            'Stream with stream_mode="updates" or "values" and show the reviewed reply, '
            'or tag the model with "nostream".',
            [each for span in spans for each in (span, replaced[span])],
        )


def _takes_back(change: Change, call: Span) -> bool:
    """Adding to a reply, as a disclaimer does, takes back nothing that was streamed."""
    if not (call.end and call.end.streamed and change.is_message and change.direction != "in"):
        return False
    reply, before = History.of(call.output).last("ai"), change.before
    if reply is None or before is None or before.role != "ai":
        return False
    streamed = reply.text.strip()
    return streamed in before.text and streamed not in (change.after.text if change.after else "")
