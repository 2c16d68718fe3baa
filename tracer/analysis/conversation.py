"""A thread as people read it: every message, with what middleware did to it."""

from collections.abc import Iterable

from tracer.analysis.lineage import Entry, Lineage, Touch
from tracer.recording.runs import Recording

__all__ = ["Entry", "Touch", "conversation"]


def conversation(runs: Iterable[Recording]) -> list[Entry]:
    """The messages of consecutive runs, removed ones included.

    The runs need not begin the thread: what the first one found is listed as its own, unsigned.
    """
    lineage = Lineage()
    for index, run in enumerate(runs):
        lineage.follow(run, index)
    return lineage.entries
