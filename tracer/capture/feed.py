"""One run's events on their way to bytes."""

import logging
from typing import Any, NamedTuple

from msgspec import Raw
from msgspec.msgpack import encode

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

    def pack(self, event: AnyEvent) -> Raw | None:
        """Its blobs are then released by the publisher. None after a fault, which is counted."""
        if type(event) is RunEnd:
            event.dropped = self.dropped
        try:
            packed = Raw(encode(event, enc_hook=self._settle))
        except Exception as error:
            self.failed(error)
            return None
        self.packed += 1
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
