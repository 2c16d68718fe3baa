"""Reads a thread's blobs, on demand and once each."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import msgspec

from tracer import limits
from tracer.recording import blobs, codec, patches
from tracer.recording.values import MISSING, UNREADABLE, Cut, Digest, Message

_decode_delta = msgspec.msgpack.Decoder(blobs.Delta).decode
_decode_fields = msgspec.msgpack.Decoder(dict[str, Digest]).decode


class Messages(tuple[Message, ...]):
    """A recorded message list. Equal messages of one `Contents` are the same object."""

    __slots__ = ()


class Contents:
    """The content of one thread. What is absent or malformed reads as a `Cut`, never an error.

    Values are shared between readers: do not change them.
    """

    def __init__(self, fetch: Callable[[Digest], bytes | None]) -> None:
        self.fetch = fetch
        self._values: dict[Digest, Any] = {}
        self._lists: dict[Digest, list[Digest] | None] = {}
        """None for a blob of another kind."""
        self._rebuilt: dict[Digest, bytes] = {}
        self._misses = 0

    def value(self, digest: Digest) -> Any:
        """The text, value, `Messages` or `Snapshot` with this digest."""
        if digest in self._values:
            return self._values[digest]
        misses = self._misses
        value = self._read(digest)
        if misses == self._misses:  # What is missing now may arrive with a later batch.
            self._values[digest] = value
        return value

    def snapshot(self, digest: Digest | None) -> "Snapshot | None":
        if digest is None:
            return None
        value = self._values[digest] if digest in self._values else self.value(digest)
        return value if type(value) is Snapshot else None

    def message_digests(self, digest: Digest) -> list[Digest] | None:
        """The digests in a message list, without reading the messages."""
        if digest in self._lists:
            return self._lists[digest]
        chain: dict[Digest, blobs.Delta] = {}
        link: Digest | None = digest
        while link is not None and link not in self._lists:
            blob = self._blob(link)
            if blob is None or link in chain:
                return None
            if blob[:1] != blobs.LIST:
                self._lists[link] = None
                return None
            try:
                chain[link] = _decode_delta(blob[1:])
            except msgspec.DecodeError:
                return None
            link = chain[link].base
        if (base := [] if link is None else self._lists[link]) is None:
            return None
        digests = base.copy()
        for delta in reversed(chain.values()):
            if not blobs.apply(delta, digests):
                return None
        self._lists[digest] = digests
        return digests

    def _blob(self, digest: Digest) -> bytes | None:
        chain: list[bytes] = []
        blob = self._rebuilt.get(digest) or self.fetch(digest)
        while blob and blob[:1] == blobs.PATCH:
            if len(chain) >= limits.PATCH_CHAIN:
                return b""
            chain.append(blob)
            base = patches.base_of(blob)
            blob = self._rebuilt.get(base) or self.fetch(base)
        if blob is None:
            self._misses += 1
        elif chain:
            for patch in reversed(chain):
                blob = blob and patches.apply(patch, blob)
            self._rebuilt[digest] = blob
        return blob

    def _read(self, digest: Digest) -> Any:
        blob = self._blob(digest)
        if blob is None:
            return MISSING
        kind, body = blob[:1], memoryview(blob)[1:]
        try:
            if kind == blobs.TEXT:
                return codec.from_utf8(body)
            if kind == blobs.SNAPSHOT:
                return Snapshot(digest, _decode_fields(body), self)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return UNREADABLE
        if kind == blobs.LIST:
            digests = self.message_digests(digest)
            return MISSING if digests is None else Messages(map(self._message, digests))
        value = codec.unpack(body, lambda text: self._leaf(text, blobs.TEXT))
        if isinstance(value, Message):
            value.digest = digest
        return value

    def _leaf(self, digest: Digest, kind: bytes) -> Any:
        """Follow a reference only to the kind it should name, so that none can form a cycle."""
        if digest in self._values:
            return self._values[digest]
        blob = self._blob(digest)
        if blob is None:
            return MISSING
        return self.value(digest) if blob[:1] == kind else UNREADABLE

    def _message(self, digest: Digest) -> Message:
        value = self._leaf(digest, blobs.VALUE)
        if isinstance(value, Message):
            return value
        return Message("chat", value if isinstance(value, Cut) else UNREADABLE, digest=digest)


class Snapshot(Mapping[str, Any]):
    """A state, request, response or update at one moment. Fields are read when asked for.

    Compare `digests` to learn what differs without reading anything.
    """

    __slots__ = ("contents", "digest", "digests")

    def __init__(self, digest: Digest, digests: dict[str, Digest], contents: Contents) -> None:
        self.digest = digest
        self.digests = digests
        self.contents = contents

    def __getitem__(self, name: str) -> Any:
        return self.contents.value(self.digests[name])

    def __contains__(self, name: object) -> bool:
        return name in self.digests

    def __iter__(self) -> Iterator[str]:
        return iter(self.digests)

    def __len__(self) -> int:
        return len(self.digests)

    def __repr__(self) -> str:
        return f"Snapshot({', '.join(self.digests)})"

    @property
    def messages(self) -> Messages:
        """The `messages` field, or no messages where it is absent or is not a message list."""
        value = self.get("messages")
        return value if isinstance(value, Messages) else Messages()

    @property
    def message_digests(self) -> list[Digest]:
        digest = self.digests.get("messages")
        return (self.contents.message_digests(digest) if digest else None) or []

    def newest_first(self) -> Iterator[Message]:
        """The messages from the end, each read only when it is reached."""
        return map(self.contents._message, reversed(self.message_digests))
