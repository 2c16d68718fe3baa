"""A hook rewrote the reply under a new id, so the state has both."""

import re
from collections.abc import Iterator, Sequence

from tracer.analysis import worddiff
from tracer.analysis.changes import changes_of
from tracer.analysis.checks.contract import Fault, again, grouped, hook_of
from tracer.analysis.history import History, gist
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.recording.values import Message

_REFUSAL = re.compile(
    r"^\W*(sorry|i(['’]m| am) (sorry|unable|not able)|i (can['’]?t|cannot|won['’]t)|抱歉|对不起)"
    r"|\b(request|response|reply) (can['’]?t|cannot|could not) be\b"
    r"|(^\W*|\b(reply|response|answer|content|message|output) (was |has been )?)"
    r"(blocked|censored|filtered|moderated|redacted|removed|replaced|rewritten|withheld)"
)
"""Words that make sense only in place of the reply."""


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    for hook, spans in grouped(filter(_duplicates, run.spans), hook_of).items():
        yield Fault(
            [spans[0].name],
            f"{hook} returned a rewritten reply without reusing the original's id, "
            f"so both stay in the history.{again(spans)}",
            "Reuse the id: return AIMessage(content, id=reply.id), or "
            'reply.model_copy(update={"content": ...}).',
            spans,
        )


def swaps_reply(span: Span) -> bool:
    """Whether the hook returned the history with another AI message in the reply's place."""
    found, returned = History.of(span.input), History.of(span.output)
    return (
        len(found) == len(returned) > 1
        and found.digests[:-1] == returned.digests[:-1]
        and found[-1].role == returned[-1].role == "ai"
    )


def _duplicates(span: Span) -> bool:
    if span.kind == "wrap_model_call":
        return _writes_second_reply(span)
    return span.kind in ("after_model", "after_agent") and _returns_second_reply(span)


def _writes_second_reply(span: Span) -> bool:
    """A wrapper's `Command` is applied in the same step as the model's reply, and after it."""
    if span.step is None or span.end is None or "update.messages" not in span.end.changed:
        return False
    history = History.of(span.state_after)
    new = (history[place] for place in range(span.step.messages[0], len(history)))
    replies = [message for message in new if message.role == "ai"]
    written = set(map(gist, History.of(span.output, "update.messages")))
    return any(gist(each) in written and _rewrites(span, replies[0], each) for each in replies[1:])


def _returns_second_reply(span: Span) -> bool:
    if span.step is None or not 0 < span.step.messages[0] < span.step.messages[1]:
        return False
    found = [change for change in changes_of(span) if change.is_message]
    if not found or any(change.op != "added" for change in found):
        return False
    history = History.of(span.input)
    if not history or (reply := history[-1]).role != "ai":
        return False
    added = (change.after for change in found if change.after.role == "ai")
    return swaps_reply(span) or any(_rewrites(span, reply, each) for each in added)


def _rewrites(span: Span, reply: Message, added: Message) -> bool:
    """A notice of the hook's own, such as a disclaimer, is not a second reply."""
    if reply.tool_calls and added.tool_calls:
        return True
    old, new = reply.text.strip().casefold(), added.text.strip().casefold()
    if not old or not new:
        return False
    return (
        _holds(new, old)
        or _holds(old, new)
        or old.startswith(new.rstrip(".… ") or new)
        or worddiff.similarity(old, new) >= 0.5
        or (span.jump_requested is None and _REFUSAL.search(new) is not None)
        or any(_turned(call, reply, added) for call in span.children)
    )


def _holds(whole: str, part: str) -> bool:
    """A short part must open or close the whole, and not inside a word: "no" is not in "note"."""
    if len(part) > 10:
        return part in whole
    words = re.escape(part)
    return re.search(rf"\A{words}(?![a-z\d])|(?<![a-z\d]){words}\Z", whole) is not None


def _turned(call: Span, reply: Message, added: Message) -> bool:
    """Whether the hook had a model make one from the other, as in a translation."""
    answer = History.of(call.output).last("ai")
    sent = any(reply.text in message.text for message in History.of(call.input))
    return sent and answer is not None and answer.text.strip() == added.text.strip()
