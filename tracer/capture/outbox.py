"""A bounded queue of events, which leave it as batches."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable
from secrets import token_hex
from typing import NamedTuple

from msgspec import Raw

from tracer import limits
from tracer.capture.feed import Feed
from tracer.recording import wire
from tracer.recording.events import AnyEvent, RunEnd, RunStart, SubAgent
from tracer.recording.values import Digest

_BATCH_BYTES = 4 * limits.MIB
_STARTS = {RunStart, SubAgent}
_EVENT_BYTES = 300
"""Roughly what a packed event takes in memory, beside its blobs."""


class Parcel(NamedTuple):
    body: bytes
    events: int
    """How many events are lost with it, counting those whose loss it reports."""


class _Draft:
    """A batch that packed events are added to."""

    def __init__(self) -> None:
        self.parts: dict[Feed, wire.Part] = {}
        self.agents: dict[Digest, bytes] = {}
        self.size = 0

    def fill(self, feed: Feed, events: deque[AnyEvent]) -> None:
        """Take events until there are none, or the batch is full."""
        if not _STARTS.isdisjoint(map(type, events)):
            self.agents |= feed.agents
        part = self.parts.setdefault(feed, wire.Part(*feed.address, feed.packed, []))
        packed = feed.pack(events, _BATCH_BYTES - self.size)
        self.size += _EVENT_BYTES * len(packed) + feed.publisher.released_bytes
        part.events += packed
        part.blobs |= feed.publisher.hand_over()


class Outbox:
    def __init__(self) -> None:
        self.forget: Callable[[list[str] | None], None] = lambda _threads: None
        """Called with the threads whose content did not arrive."""
        self.start_afresh()

    def start_afresh(self) -> None:
        self.unpacked: deque[tuple[Feed, AnyEvent]] = deque()
        """Any thread appends to it, and then calls `wake` if the outbox is `asleep`."""
        self.unpacked_bytes = 0
        """Roughly what runs have copied for those events."""
        self.asleep = True
        self._lock = threading.RLock()
        self._packing = False
        self._draft = _Draft()
        self._full: deque[_Draft] = deque()
        self._full_size = 0
        self._dropped = 0

    @property
    def has_packed(self) -> bool:
        return bool(self._full or self._draft.parts)

    def wake(self) -> None:
        """There is something to take."""
        self.asleep = False

    def run_ended(self) -> None:
        """A run's last event is in."""

    def lost(self, events: int) -> None:
        with self._lock:
            self._dropped += events
        self.forget(None)

    def pack(self) -> None:
        with self._lock:
            if self._packing:  # The collector has ended an abandoned run in the middle of this.
                return
            self._packing, self.unpacked_bytes = True, 0
            try:
                waiting: defaultdict[Feed, deque[AnyEvent]] = defaultdict(deque)
                for _ in range(len(self.unpacked)):
                    feed, event = self.unpacked.popleft()
                    waiting[feed].append(event)
                for feed, events in waiting.items():
                    self._pack(feed, events)
            finally:
                self._packing = False

    def _pack(self, feed: Feed, events: deque[AnyEvent]) -> None:
        """Drop what there is no room for. A run's end, being essential, finds more."""
        while events:
            if self._full_size > limits.QUEUE_BYTES * (2 if type(events[0]) is RunEnd else 1):
                events.popleft()
                self._dropped += 1
                feed.dropped += 1
                continue
            self._draft.fill(feed, events)
            if self._draft.size > _BATCH_BYTES:
                self._full.append(self._draft)
                self._full_size += self._draft.size
                self._draft = _Draft()

    def take(self) -> Parcel | None:
        """The oldest events as one batch; None when there are none."""
        with self._lock:
            self.asleep = True
            self.pack()
            if self._full:
                draft = self._full.popleft()
                self._full_size -= draft.size
            elif self._draft.parts:
                draft, self._draft = self._draft, _Draft()
            else:
                return None
            dropped, self._dropped = self._dropped, 0
        parts = draft.parts.values()
        packed = [Raw(wire.encode(part)) for part in parts]
        batch = wire.Batch(wire.FORMAT, packed, draft.agents, dropped, token_hex(16))
        return Parcel(wire.pack_batch(batch), sum(len(part.events) for part in parts) + dropped)
