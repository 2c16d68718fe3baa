"""A hook returned a shorter message list, which the reducer merges instead of replacing."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from tracer.analysis import wording
from tracer.analysis.checks.contract import Fault, again, grouped, hook_of
from tracer.analysis.history import History
from tracer.analysis.nesting import code_of
from tracer.recording.runs import Recording
from tracer.recording.spans import Span

_SLICES = re.compile(r"\[\s*-[^\[\]:]+:\s*\]|trim_messages")


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    trims = (span for span in run.spans if span.is_node and _is_failed_trim(span))
    for hook, spans in grouped(trims, hook_of).items():
        kept, had = len(History.of(spans[-1].output)), spans[-1].start.messages
        yield Fault(
            [spans[0].name],
            f"{hook} returned {kept} of {wording.count(had, 'message')}, but none was removed: "
            f"the reducer merges by id, and only RemoveMessage removes one.{again(spans)}",
            "Return RemoveMessage(id=REMOVE_ALL_MESSAGES) before the messages to keep, "
            "or a RemoveMessage for each one to drop.",
            spans[::-1],
        )


def _is_failed_trim(span: Span) -> bool:
    returned = History.of(span.output)
    if not returned or span.step is None or (span.end and span.end.mutated):
        return False
    found = History.of(span.input)
    known = set(found.digests)
    kept = [place for place, digest in enumerate(returned.digests) if digest in known]
    before, after = span.step.messages
    if not 0 < len(kept) < len(found) or len(returned) - len(kept) != after - before:
        return False  # It returned everything, or it edited or removed some.
    # Hooks that check messages of one role often hand them back untouched.
    roles = (returned[place].role for place in kept)
    return any(one != other for one, other in pairwise(roles)) or _slices(span)


def _slices(span: Span) -> bool:
    code = code_of(span)
    return code is not None and _SLICES.search(code.source) is not None
