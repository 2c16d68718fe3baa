"""One run's events on their way to bytes."""

import logging
from collections import deque
from typing import Any, NamedTuple

from msgspec import Raw
from msgspec.msgpack import Encoder

from tracer.capture.publisher import Publisher
from tracer.capture.versions import Taken
from tracer.recording.events import AnyEvent, RunEnd
from tracer.recording.values import Digest

logger = logging.getLogger("tracer")


class Address(NamedTuple):
    run: str
    agent: str
    thread: str


class Feed:
    def __init__(self, address: Address, publisher: Publisher) -> None:
        self.address = address
        self.publisher = publisher
        self.agents: dict[Digest, bytes] = {}
        """The packed `AgentCode` of each agent that has started in the run."""
        self.packed = 0
        self.dropped = 0

    def pack(self, events: deque[AnyEvent], most_bytes: int) -> list[Raw]:
        """Take events until the publisher has released so much. One with a fault is counted."""
        packed, publisher = [], self.publisher
        encode = Encoder(enc_hook=self._settle).encode
        while events and publisher.released_bytes <= most_bytes:
            if type(event := events.popleft()) is RunEnd:
                event.dropped = self.dropped
            try:
                packed.append(Raw(encode(event)))
            except Exception as error:
                self.failed(error)
        self.packed += len(packed)
        return packed

    def failed(self, error: Exception) -> None:
        if not self.dropped:
            report_fault(error)
        self.dropped += 1

    def _settle(self, field: Any) -> Any:
        """An event's field may hold a snapshot, or a function that gives the field's value."""
        return self.publisher.publish(field) if type(field) is Taken else field()


def report_fault(error: Exception) -> None:
    """The error's text may quote a payload, so only the debug level has it."""
    logger.warning("Tracer could not record part of a run (%s).", type(error).__name__)
    logger.debug("The fault in capture was:", exc_info=error)
