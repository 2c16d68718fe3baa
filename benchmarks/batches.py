"""Conversations recorded beforehand, so that posting them measures the server alone."""

import uuid
from collections.abc import Iterable, Iterator

from msgspec import Raw

from benchmarks import servers, workload
from tracer.capture.local import record
from tracer.recording import wire


def recorded(shape: workload.Workload, seeds: range, together: int = 1) -> list[bytes]:
    """The batches of a conversation for each seed, `together` conversations to a batch."""
    with record() as taped:
        agent = workload.build_agent(shape)
        for place, seed in enumerate(seeds, 1):
            workload.run(agent, workload.prepare(shape, seed))
            if place % together == 0:
                bodies = taped.bodies
    return bodies


def renamed(bodies: Iterable[bytes]) -> Iterator[bytes]:
    """The same batches as new runs of new threads. Each run must lie within one batch."""
    for batch in map(wire.unpack_batch, bodies):
        parts = [wire.read_part(raw) for raw in batch.parts]
        for part in parts:
            part.run, part.thread = uuid.uuid4().hex, uuid.uuid4().hex
        batch.parts, batch.id = [Raw(wire.encode(part)) for part in parts], uuid.uuid4().hex
        yield wire.pack_batch(batch)


def post(server: servers.Running, bodies: Iterable[bytes], senders: int = 1) -> None:
    server.post(wire.INGEST_PATH, bodies, {"Content-Type": wire.CONTENT_TYPE}, senders)
