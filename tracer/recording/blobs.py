"""The kinds of content, each addressed by a digest and stored once a thread.

A blob is one byte that names its kind, then its body:

    t  long text, as UTF-8
    v  a value (see `codec`), which may refer to long text
    p  a value, as a patch on another (see `patches`)
    l  a list of messages, as a delta on an earlier list
    s  a snapshot: field names, each with the digest of a value or a list

A list's digest depends on its messages alone, not on the delta that spells it, so two processes
that record one thread agree on it.
"""

from collections.abc import Mapping, Sequence
from hashlib import blake2b

import msgspec

from tracer import limits
from tracer.recording.values import Digest

TEXT, VALUE, PATCH, LIST, SNAPSHOT = b"t", b"v", b"p", b"l", b"s"


class Delta(msgspec.Struct, array_like=True):
    """Each piece is a message's digest, or a (start, stop) slice of the base list."""

    base: Digest | None
    pieces: list[Digest | tuple[int, int]]


def digest_of(blob: bytes) -> Digest:
    return blake2b(blob, digest_size=16).digest()


def list_digest(messages: Sequence[Digest]) -> Digest:
    return digest_of(LIST + b"".join(messages))


def snapshot_blob(fields: Mapping[str, Digest]) -> bytes:
    return SNAPSHOT + msgspec.msgpack.encode(fields)


def list_blob(delta: Delta) -> bytes:
    return LIST + msgspec.msgpack.encode(delta)


def pieces_from(base: list[Digest], messages: list[Digest]) -> list[Digest | tuple[int, int]]:
    """Spell `messages` with as many slices of `base` as fit."""
    if base and messages[: len(base)] == base:
        return [(0, len(base)), *messages[len(base) :]]
    places = {digest: place for place, digest in enumerate(base)}
    pieces: list[Digest | tuple[int, int]] = []
    for digest in messages:
        place = places.get(digest)
        if place is None:
            pieces.append(digest)
        elif pieces and isinstance(last := pieces[-1], tuple) and last[1] == place:
            pieces[-1] = (last[0], place + 1)
        else:
            pieces.append((place, place + 1))
    return pieces


def apply(delta: Delta, messages: list[Digest]) -> bool:
    """Turn the base into the delta's list, in place, so that a long chain costs only its changes.

    False if the list would pass its limit.
    """
    first = delta.pieces[0] if delta.pieces else None
    keeps = isinstance(first, tuple) and first[0] == 0
    rest: list[Digest] = []
    for piece in delta.pieces[keeps:]:
        rest += messages[piece[0] : piece[1]] if isinstance(piece, tuple) else (piece,)
        if len(rest) > limits.MESSAGES_PER_LIST:
            return False
    messages[first[1] if isinstance(first, tuple) and keeps else 0 :] = rest
    return len(messages) <= limits.MESSAGES_PER_LIST
