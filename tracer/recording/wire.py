"""A batch of events, as it is posted to ingest and kept in the spool: MessagePack in Zstandard."""

from collections.abc import Iterable
from typing import Annotated

import msgspec
import zstandard
from msgspec import Meta, Raw, Struct

from tracer import limits
from tracer.recording.agents import AgentCode
from tracer.recording.events import AnyEvent, Count
from tracer.recording.values import Digest

FORMAT = 1
INGEST_PATH = "/api/v1/ingest"
CONTENT_TYPE = "application/vnd.tracer.batch"

Id = Annotated[str, Meta(pattern="^[0-9a-f]{32}\\Z")]


class BadBatchError(ValueError):
    """The body is not a batch that this version reads."""


class BatchTooLargeError(BadBatchError):
    pass


class Part(Struct, array_like=True):
    """Consecutive events of one run, and the blobs that they are first to use."""

    run: Id
    agent: str
    thread: Id
    """The same for every run of one agent's conversation, in any process."""
    seq: Count
    """The sequence number of the first event, from 0."""
    events: list[Raw]
    blobs: dict[Digest, bytes] = {}


class Batch(Struct):
    format: int
    parts: list[Raw]
    """Each is a `Part`, read apart so that a bad one does not cost the others."""
    agents: dict[Digest, bytes] = {}
    """The packed `AgentCode` of each agent that starts in this batch."""
    dropped: Count = 0
    """Events that the sender has had to give up since its last batch."""
    id: str = ""
    """Stays the same when a batch is sent again, so that `dropped` is counted once."""


class Receipt(Struct):
    """Ingest's JSON answer, given once the batch is durable."""

    rejected: int = 0
    """Parts and events that could not be read."""
    forget: list[str] = []
    """Threads whose earlier content the server lacks: send it again with their next run."""
    watched: bool = True
    """Whether a page is open. While none is, fewer and larger batches cost both sides less."""


encode = msgspec.msgpack.Encoder().encode
_decode_batch = msgspec.msgpack.Decoder(Batch).decode
_decode_part = msgspec.msgpack.Decoder(Part).decode
_decode_event = msgspec.msgpack.Decoder(AnyEvent).decode
_decode_agent = msgspec.msgpack.Decoder(AgentCode).decode
_MALFORMED = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def pack_batch(batch: Batch) -> bytes:
    return zstandard.compress(encode(batch), level=1)


def unpack_batch(body: bytes) -> Batch:
    if len(body) > limits.BODY_BYTES:
        raise BatchTooLargeError(f"The batch is over {limits.BODY_BYTES // limits.MIB} MiB.")
    try:
        size = zstandard.frame_content_size(body)
        if size > limits.BODY_BYTES_UNPACKED:
            most = limits.BODY_BYTES_UNPACKED // limits.MIB
            raise BatchTooLargeError(f"The batch unpacks to over {most} MiB.")
        batch = _decode_batch(zstandard.decompress(body))
    except (zstandard.ZstdError, *_MALFORMED) as error:
        raise BadBatchError(f"The body is not a Tracer batch: {error}") from error
    if batch.format != FORMAT:
        raise BadBatchError(f"The batch has format {batch.format}; this server reads {FORMAT}.")
    return batch


def read_part(raw: Raw | bytes) -> Part | None:
    try:
        return _decode_part(raw)
    except _MALFORMED:
        return None


def read_events(raws: Iterable[Raw | bytes]) -> list[AnyEvent | None]:
    """Decode events, with None in the place of each that cannot be read."""
    events: list[AnyEvent | None] = []
    for raw in raws:
        try:
            events.append(_decode_event(raw))
        except _MALFORMED:
            events.append(None)
    return events


def read_agent(packed: bytes) -> AgentCode | None:
    try:
        return _decode_agent(packed)
    except _MALFORMED:
        return None
