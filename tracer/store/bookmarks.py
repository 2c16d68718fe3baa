"""Lets a batch of a live run cost what it adds, however long the run has become."""

from typing import NamedTuple

from tracer.analysis.privacy.redactions import changed_unseen
from tracer.recording.events import AnyEvent, SpanEnd, SpanStart, Step
from tracer.recording.runs import Recording


class Bookmark(NamedTuple):
    """A point between two steps of a run, before which the masks have nothing left to learn.

    The run's first event and those from here on make a recording of their own: its tail.
    """

    seq: int = 1
    spans: int = 0
    """How many lie before it."""

    def moved_on(self, events: list[AnyEvent | None], tail: Recording) -> "Bookmark | None":
        """The last such point in a tail that has been learned. None if the run has none."""
        if needs_whole_run(tail):
            return None
        found, spans, unfinished = self, self.spans, set()
        for seq, event in enumerate(events[1:], self.seq):
            if type(event) is SpanStart:
                spans += 1
                unfinished.add(event.span)
            elif type(event) is SpanEnd:
                unfinished.discard(event.span)
            elif type(event) is Step and event.scope == 0 and not unfinished:
                found = Bookmark(seq + 1, spans)
        return found


def needs_whole_run(tail: Recording) -> bool:
    """What a hidden hook redacted is found by comparing the spans before and after it."""
    return bool(tail.unplaced) or any(map(changed_unseen, tail.spans))
