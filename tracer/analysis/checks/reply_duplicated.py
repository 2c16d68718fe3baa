"""A hook rewrote the reply under a new id, so the state has both."""

from collections.abc import Iterator, Sequence

from tracer.analysis import worddiff, wording
from tracer.analysis.changes import changes_of
from tracer.analysis.checks.contract import Fault, grouped, hook_of
from tracer.analysis.history import History
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.recording.values import Message


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    reviews = (span for span in run.spans if span.kind in ("after_model", "after_agent"))
    for hook, spans in grouped(filter(_duplicates, reviews), hook_of).items():
        yield Fault(
            [spans[0].name],
            f"{hook} returned a rewritten reply with a new id ({wording.times(len(spans))}), "
            "so the original stays in the history beside it.",
            "Reuse the id: return AIMessage(content, id=reply.id), or "
            'reply.model_copy(update={"content": ...}).',
            spans,
        )


def _duplicates(span: Span) -> bool:
    if span.step is None or not 0 < span.step.messages[0] < span.step.messages[1]:
        return False
    found = [change for change in changes_of(span) if change.is_message]
    if not found or any(change.op != "added" for change in found):
        return False
    reply = History.of(span.state_after)[span.step.messages[0] - 1]
    return reply.role == "ai" and any(_rewrites(reply, change.after) for change in found)


def _rewrites(reply: Message, added: Message) -> bool:
    """A notice of the hook's own, such as a disclaimer, is not a second reply."""
    if added.role != "ai":
        return False
    if reply.tool_calls and added.tool_calls:
        return True
    old, new = reply.text.strip().casefold(), added.text.strip().casefold()
    if not old or not new:
        return False
    quoted = new.startswith(old) or new.endswith(old) or (len(old) > 10 and old in new)
    return (
        quoted or old.startswith(new.rstrip(".… ") or new) or worddiff.similarity(old, new) >= 0.5
    )
