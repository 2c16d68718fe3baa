"""A bounded queue of events, which leave it as batches."""

import threading
import uuid
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from msgspec import Raw, Struct

from tracer import limits
from tracer.recording import wire
from tracer.recording.values import Digest

_BATCH_BYTES = 4 * limits.MIB
_ENTRY_BYTES = 500
"""Roughly what a queued event takes in memory, beside its blobs."""


class Address(NamedTuple):
    run: str
    agent: str
    thread: str


class Entry(Struct, gc=False):
    address: Address
    seq: int
    event: bytes
    blobs: dict[Digest, bytes]
    code: tuple[Digest, bytes] | None = None
    """The agent that starts with this event."""
    size: int = _ENTRY_BYTES


class Parcel(NamedTuple):
    body: bytes
    events: int
    """How many events are lost with it, counting those whose loss it reports."""


class Outbox:
    def __init__(self) -> None:
        self.forget: Callable[[list[str] | None], None] = lambda _threads: None
        """Called with the threads whose content did not arrive."""
        self.start_afresh()

    def start_afresh(self) -> None:
        self._lock = threading.RLock()
        self._entries: deque[Entry] = deque()
        self._size = 0
        self._dropped = 0

    def put(self, entry: Entry, essential: bool = False) -> bool:
        """Queue an event if there is room. A run's end, being essential, always finds it."""
        if entry.blobs:
            entry.size += sum(map(len, entry.blobs.values()))
        with self._lock:
            if self._size > limits.QUEUE_BYTES * (2 if essential else 1):
                self._dropped += 1
                return False
            self._entries.append(entry)
            self._size += entry.size
        return True

    @property
    def has_events(self) -> bool:
        return bool(self._entries)

    def run_ended(self) -> None:
        """A run's last event is in."""

    def lost(self, events: int) -> None:
        with self._lock:
            self._dropped += events
        self.forget(None)

    def take(self) -> Parcel | None:
        """The oldest events as one batch; None when there are none."""
        entries = []
        with self._lock:
            rest = self._size - _BATCH_BYTES
            while self._entries and self._size > rest:
                entries.append(entry := self._entries.popleft())
                self._size -= entry.size
            if not entries:
                return None
            dropped, self._dropped = self._dropped, 0
        parts: dict[Address, wire.Part] = {}
        for entry in entries:
            if (part := parts.get(entry.address)) is None:
                part = parts[entry.address] = wire.Part(*entry.address, entry.seq, [])
            part.events.append(Raw(entry.event))
            part.blobs |= entry.blobs
        agents = dict(entry.code for entry in entries if entry.code)
        packed = [Raw(wire.encode(part)) for part in parts.values()]
        batch = wire.Batch(wire.FORMAT, packed, agents, dropped, uuid.uuid4().hex)
        return Parcel(wire.pack_batch(batch), len(entries) + dropped)
