"""The caller saw a reply's tokens before a hook replaced that reply."""

from collections.abc import Iterator, Sequence

from tracer.analysis.change import as_text
from tracer.analysis.changes import changes_of
from tracer.analysis.checks.contract import Fault, again, grouped, hook_of
from tracer.analysis.history import History
from tracer.analysis.nesting import by_end, is_agents_model_call
from tracer.recording.runs import Recording
from tracer.recording.spans import Span


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    if not any(span.end and span.end.streamed for span in run.spans):
        return
    latest: dict[int, Span] = {}
    replaced: dict[Span, Span] = {}
    for span in by_end(run.spans):
        if is_agents_model_call(span):
            latest[span.start.scope] = span
        elif span.kind in ("wrap_model_call", "after_model", "after_agent"):
            call = latest.get(span.start.scope)
            if call and call.end and call.end.streamed and _takes_back(span, call):
                replaced[span] = call
            elif discarded := _discarded(span):
                replaced[span] = discarded
    for hook, spans in grouped(replaced, hook_of).items():
        yield Fault(
            [spans[0].name],
            f"{hook} replaced a reply whose tokens had already gone to the caller's stream."
            + again(spans),
            'Stream with stream_mode="updates" or "values" and show the reviewed reply, '
            'or tag the model with "nostream".',
            [each for span in spans for each in (span, replaced[span])],
        )


def _discarded(hook: Span) -> Span | None:
    """A streamed call whose reply a wrapper got, and dropped for that of another attempt."""
    if len(hook.attempts) < 2 or (kept := History.of(hook.output).last("ai")) is None:
        return None
    got = {reply.text for each in hook.attempts if (reply := History.of(each.response).last("ai"))}
    for call in filter(is_agents_model_call, hook.walk()):
        reply = History.of(call.output).last("ai") if call.end and call.end.streamed else None
        if reply and reply.text in got and reply.text.strip() not in kept.text:
            return call
    return None


def _takes_back(hook: Span, call: Span) -> bool:
    """Adding to a reply takes nothing back, and neither does clearing away the whole exchange."""
    reply = History.of(call.output).last("ai")
    found = [c for c in changes_of(hook) if c.is_message and c.direction != "in" and c.before]
    if reply is None or any(c.op == "removed" and c.before.role == "human" for c in found):
        return False
    streamed = reply.text.strip()
    return any(
        streamed in change.before.text and streamed not in as_text(change.after)
        for change in found
        if change.before.role == "ai"
    )
