"""A run's events, kept as they were sent. The first copy of a sequence number is the one kept."""

from collections.abc import Iterable
from functools import cached_property
from itertools import count, filterfalse, islice

import msgspec
from msgspec import Raw

from tracer.recording import wire
from tracer.recording.events import AnyEvent
from tracer.store import bulk
from tracer.store.models import Chunk, Run
from tracer.store.sealing import Sealed, seal, unseal

_MOST_CHUNKS = 64
_decode = msgspec.msgpack.Decoder(dict[int, Raw]).decode


class Log:
    """The events of one run, in the order of their arrival."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.chunks: list[Sealed] = []
        self.unsaved: dict[int, Raw] = {}
        self._events: dict[int, AnyEvent | None] = {}

    @cached_property
    def raws(self) -> dict[int, Raw]:
        """Events that came after `run` was read are left out: their masks may not be known."""
        raws: dict[int, Raw] = {}
        for data in self.chunks:
            raws |= _decode(unseal(self.run.thread, data))
        known = self.run.events
        return raws if len(raws) <= known else dict(islice(raws.items(), known))

    def add(self, seq: int, events: Iterable[Raw]) -> list[AnyEvent | None]:
        """Add consecutive events, and return those that are new."""
        raws = self.raws
        new = {at: raw for at, raw in enumerate(events, seq) if at not in raws}
        raws |= new
        self.unsaved |= new
        self.run.events = len(raws)
        return self._read(list(new))

    def events(self, since: int = 1) -> list[AnyEvent | None]:
        """In order, leaving out those between the first and `since`, which needs no `gap`."""
        seqs = sorted(self.raws) if since == 1 else [0, *range(since, len(self.raws))]
        self._read(list(filterfalse(self._events.__contains__, seqs)))
        return list(map(self._events.__getitem__, seqs))

    def _read(self, seqs: list[int]) -> list[AnyEvent | None]:
        events = wire.read_events(map(self.raws.__getitem__, seqs))
        self._events.update(zip(seqs, events, strict=True))
        return events

    @property
    def gap(self) -> int | None:
        """The number of the first event that is missing although a later one has arrived."""
        raws = self.raws
        if max(raws, default=-1) < len(raws):
            return None
        return next(seq for seq in count() if seq not in raws)


def load(runs: Iterable[Run]) -> dict[str, Log]:
    logs = {run.id: Log(run) for run in runs}
    if begun := [id_ for id_, log in logs.items() if log.run.events]:
        rows = Chunk.objects.filter(run__in=begun).order_by("id")
        for id_, data in rows.values_list("run", "data"):
            logs[id_].chunks.append(data)
    return logs


def save(logs: Iterable[Log]) -> None:
    """Write new events. A run that has ended is rewritten as one chunk, which is far smaller."""
    rows, replaced = [], []
    for log in logs:
        merge = not log.run.active or len(log.chunks) >= _MOST_CHUNKS
        if not log.unsaved and not (merge and len(log.chunks) > 1):
            continue
        if merge and log.chunks:
            replaced.append(log.run.id)
        data = msgspec.msgpack.encode(log.raws if merge else log.unsaved)
        rows.append(Chunk(run_id=log.run.id, data=seal(log.run.thread, data)))
    if replaced:
        Chunk.objects.filter(run__in=replaced).delete()
    bulk.insert(rows)
