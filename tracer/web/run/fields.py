"""The fields of a snapshot, each read only if it is drawn."""

from typing import Any, NamedTuple

from tracer.analysis.history import History
from tracer.recording.contents import Snapshot
from tracer.recording.values import Digest


class Field(NamedTuple):
    name: str
    digest: Digest
    snapshot: Snapshot

    @property
    def value(self) -> Any:
        return self.snapshot[self.name]

    @property
    def messages(self) -> int:
        """How many messages it holds, if it is a list of them."""
        return len(History.of(self.snapshot, self.name))


def fields_of(snapshot: Snapshot | None) -> list[Field]:
    return [Field(*pair, snapshot) for pair in snapshot.digests.items()] if snapshot else []
