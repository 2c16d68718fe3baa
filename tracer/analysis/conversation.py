"""A thread as people read it: every message, with what middleware did to it."""

from collections.abc import Sequence

from tracer.analysis.lineage import Entry, looking_back
from tracer.recording.runs import Recording


def conversation(runs: Sequence[Recording], latest: int | None = None) -> list[Entry]:
    """A thread's messages, removed ones included: all, or more than the `latest` so many."""
    for lineage in looking_back(runs, latest):
        if latest is not None and sum(map(lineage.knows, lineage.entries)) > latest:
            break
    return lineage.entries
