"""The exported file: one JSON object, with a format name and a version."""

import json
from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from tracer import limits
from tracer.errors import InvalidError, TooLargeError
from tracer.recording.agents import AgentCode
from tracer.recording.blobs import digest_of
from tracer.recording.events import AnyEvent
from tracer.recording.values import Digest
from tracer.store.models import Status
from tracer.store.transfer.content import Content

FORMAT = "tracer-thread"
VERSION = 1

Name = Annotated[str, Meta(max_length=limits.NAME_LENGTH)]
Time = Annotated[datetime, Meta(tz=True)]


class FileNote(Struct, forbid_unknown_fields=True):
    author: Name
    created: Time
    text: Annotated[str, Meta(max_length=4 * limits.NOTE_LENGTH)]


class FileRun(Struct, forbid_unknown_fields=True):
    status: Status
    started: Time
    events: Annotated[list[AnyEvent], Meta(max_length=limits.EVENTS_PER_RUN)]
    stack_name: Name = ""
    author: Name = ""
    stop_reason: str = ""
    stop_middleware: Name = ""
    tags: Annotated[list[str], Meta(max_length=limits.TAGS_PER_RUN)] = field(default_factory=list)
    notes: list[FileNote] = field(default_factory=list)
    gap: Annotated[int, Meta(ge=0, lt=limits.EVENTS_PER_RUN)] | None = None
    """How many of the events come before the first that never arrived."""


class FileSecret(Struct, forbid_unknown_fields=True):
    value: Annotated[bytes, Meta(min_length=1)]
    type: Name
    number: Annotated[int, Meta(ge=1, lt=2**31)]


class File(Struct, forbid_unknown_fields=True):
    format: str
    version: int
    masked: bool
    """False in a replayable file, which holds the raw text."""
    agent: Name
    runs: Annotated[list[FileRun], Meta(max_length=limits.RUNS_PER_BATCH)]
    content: Content
    agents: dict[Digest, AgentCode]
    secrets: list[FileSecret] = field(default_factory=list)
    """What the thread's masks hide, so that they stay the same. Masked in a masked file."""


class _Head(Struct):
    format: Any = None
    version: Any = None


def agent_digest(agent: AgentCode) -> Digest:
    return digest_of(msgspec.msgpack.encode(agent, order="deterministic"))


def write(file: File) -> bytes:
    return msgspec.json.encode(file) + b"\n"


def read(data: bytes) -> File:
    if len(data) > limits.IMPORT_BYTES:
        raise TooLargeError(f"The file is over {limits.IMPORT_BYTES // limits.MIB} MiB.")
    try:
        text = data.decode(json.detect_encoding(data))
        head = msgspec.json.decode(text, type=_Head)
        if head.format != FORMAT:
            raise InvalidError("This is not an exported thread. `tracer export THREAD` writes one.")
        if head.version != VERSION:
            raise InvalidError(
                f"This Tracer reads exports of version {VERSION}; the file's differs."
            )
        return msgspec.json.decode(text, type=File)
    except RecursionError:
        raise InvalidError("The file cannot be imported: it is nested too deeply.") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InvalidError(f"The file cannot be imported: {str(error)[:200]}.") from None
