"""Records in the process itself, with no server: for tests."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from tracer.capture import session
from tracer.capture.langchain_private import contract
from tracer.capture.outbox import Outbox
from tracer.recording import wire
from tracer.recording.contents import Contents
from tracer.recording.events import AnyEvent
from tracer.recording.runs import Recording, assemble
from tracer.recording.values import Digest


class Taped:
    """What has been recorded so far, read back from the batches that a server would get."""

    def __init__(self) -> None:
        self.outbox = Outbox()
        self._bodies: list[bytes] = []
        self._read_from = -1
        self._runs: list[tuple[str, Recording]] = []

    @property
    def bodies(self) -> list[bytes]:
        while parcel := self.outbox.take():
            self._bodies.append(parcel.body)
        return list(self._bodies)

    @property
    def runs(self) -> list[Recording]:
        """In order of start."""
        return [run for _, run in self._read()]

    @property
    def threads(self) -> dict[str, list[Recording]]:
        threads = defaultdict(list)
        for thread, run in self._read():
            threads[thread].append(run)
        return dict(threads)

    def _read(self) -> list[tuple[str, Recording]]:
        bodies = self.bodies
        if len(bodies) != self._read_from:
            self._runs, self._read_from = _assemble(bodies), len(bodies)
        return self._runs


def _assemble(bodies: list[bytes]) -> list[tuple[str, Recording]]:
    agents: dict[Digest, bytes] = {}
    blobs: defaultdict[str, dict[Digest, bytes]] = defaultdict(dict)
    events: defaultdict[tuple[str, str], list[AnyEvent | None]] = defaultdict(list)
    for batch in map(wire.unpack_batch, bodies):
        agents |= batch.agents
        for part in filter(None, map(wire.read_part, batch.parts)):
            blobs[part.thread] |= part.blobs
            events[part.thread, part.run] += wire.read_events(part.events)
    contents = {thread: Contents(found.get) for thread, found in blobs.items()}
    code = {digest: wire.read_agent(packed) for digest, packed in agents.items()}
    return [
        (thread, assemble(found, contents[thread], code.get))
        for (thread, _), found in events.items()
    ]


@contextmanager
def record(options: session.Options | None = None) -> Iterator[Taped]:
    """Record the agents that are built and run in this block."""
    contract.install()
    taped, earlier = Taped(), session.active
    session.active = session.Session(taped.outbox, options or session.Options())
    try:
        yield taped
    finally:
        session.active = earlier
