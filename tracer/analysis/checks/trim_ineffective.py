"""A hook returned a shorter message list, which the reducer merges instead of replacing."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from tracer.analysis import worddiff, wording
from tracer.analysis.checks.contract import Fault, again, grouped, hook_of
from tracer.analysis.checks.reply_duplicated import swaps_reply
from tracer.analysis.history import History
from tracer.analysis.nesting import code_of
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.recording.values import Message

_TRIMS = re.compile(r"(?i)trim|window|prun|keep|limit|truncat|shorten|compact|forget|drop")
_EDITS = re.compile(
    r"(?i)redact|mask|scrub|anonym|pii|saniti|normali|translat|censor|stamp|space|text|content"
    r"|long|tool|output|result|repl[yi]"
)
_TAIL = re.compile(r"(?:messages|msgs|history)\W{0,2}\[-[^]:]+:]|trim_messages\(")


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    kept = {span: number for span in run.spans if span.is_node and (number := _kept(span))}
    for hook, spans in grouped(kept, hook_of).items():
        had = wording.count(spans[-1].start.messages, "message")
        yield Fault(
            [spans[0].name],
            f"{hook} returned {kept[spans[-1]]} of {had}, but none was removed: "
            f"the reducer merges by id, and only RemoveMessage removes one.{again(spans)}",
            "Return RemoveMessage(id=REMOVE_ALL_MESSAGES) before the messages to keep, "
            "or a RemoveMessage for each one to drop.",
            spans[::-1],
        )


def _kept(span: Span) -> int:
    """How many messages a failed trim meant to keep; 0 where the hook is no such trim."""
    returned = History.of(span.output)
    if not returned or span.step is None or swaps_reply(span):
        return 0
    found = History.of(span.input)
    before, after = span.step.messages
    if span.end and span.end.mutated:
        return _edited_end(span, found, returned) if after >= before else 0
    known = set(found.digests)
    kept = [place for place, digest in enumerate(returned.digests) if digest in known]
    if len(returned) - len(kept) != after - before:
        if kept:
            return _kept_with_edits(found, returned, after - before)
        return _edited_end(span, found, returned)
    kept = kept or _copied_end(found, returned)
    if not 0 < len(kept) < len(found):
        return 0
    # Hooks that check messages of one role often hand them back untouched.
    mixed = any(returned[one].role != returned[other].role for one, other in pairwise(kept))
    return len(kept) if mixed or _slices(span) else 0


def _kept_with_edits(found: History, returned: History, added: int) -> int:
    """A hook that only edits has no reason to return the end of the history, across roles."""
    number = len(returned) - added
    if added < 0 or not 1 < number < len(found) or any(m.role == "remove" for m in returned):
        return 0
    ids = {message.id for message in returned}
    one, other = found[-2], found[-1]
    return number if one.role != other.role and {one.id, other.id} <= ids else 0


def _edited_end(span: Span, found: History, returned: History) -> int:
    """An edit of the newest messages looks the same, so it takes two signs of a trim."""
    ids = {message.id for message in returned}
    end = list(takewhile(lambda message: message.id in ids, map(found.__getitem__, _back(found))))
    if not 0 < len(end) < len(found) or any(message.role == "remove" for message in returned):
        return 0
    if _EDITS.search(span.name.lower().replace("context", "")):
        return 0
    code = code_of(span)
    cuts = _slices(span) or bool(code and _TAIL.search(code.source))
    # A hook of the loop has had its turn at what precedes the latest exchange.
    reaches_back = span.kind.endswith("_model") and any(each.role == "ai" for each in end[1:-1])
    return len(end) if cuts + reaches_back + bool(_TRIMS.search(span.name)) >= 2 else 0


def _copied_end(found: History, returned: History) -> list[int]:
    """The places, from the end, of the last messages, where the hook rebuilt them without ids."""
    places = _back(min(found, returned, key=len))
    copies = list(takewhile(lambda place: _is_copy(found[place], returned[place]), places))
    return copies if len(copies) > 1 else []


def _is_copy(old: Message, new: Message) -> bool:
    """Perhaps cut short, labelled or reworded."""
    one, other = (each.text.casefold().strip(" .…\n") for each in (old, new))
    alike = one == other or (one and other and (one in other or one.startswith(other)))
    return old.role == new.role and bool(alike or worddiff.similarity(one, other) >= 0.6)


def _back(history: History) -> range:
    return range(-1, -1 - len(history), -1)


def _slices(span: Span) -> bool:
    code = code_of(span)
    return code is not None and code.returns_slice is True
