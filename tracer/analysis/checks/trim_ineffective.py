"""A hook returned a shorter message list, which the reducer merges instead of replacing."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from tracer.analysis import wording
from tracer.analysis.checks.contract import Fault, again, grouped, hook_of
from tracer.analysis.checks.reply_duplicated import swaps_reply
from tracer.analysis.history import History, gist
from tracer.analysis.nesting import code_of
from tracer.recording.runs import Recording
from tracer.recording.spans import Span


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
    if not returned or span.step is None or (span.end and span.end.mutated) or swaps_reply(span):
        return 0
    found = History.of(span.input)
    known = set(found.digests)
    kept = [place for place, digest in enumerate(returned.digests) if digest in known]
    before, after = span.step.messages
    if len(returned) - len(kept) != after - before:
        return _kept_with_edits(found, returned, after - before) if kept else 0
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


def _copied_end(found: History, returned: History) -> list[int]:
    """The places, from the end, of the last messages, where the hook rebuilt them without ids."""
    places = range(-1, -1 - min(len(found), len(returned)), -1)
    copies = list(takewhile(lambda place: gist(found[place]) == gist(returned[place]), places))
    return copies if len(copies) > 1 else []


def _slices(span: Span) -> bool:
    code = code_of(span)
    return code is not None and code.returns_slice is True
