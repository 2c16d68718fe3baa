"""Holds a thread's blobs back until a recorded snapshot needs them, then spells each briefly."""

from collections.abc import Mapping

from tracer.recording import blobs, patches
from tracer.recording.values import Digest


class Publisher:
    def __init__(self) -> None:
        self._values: dict[Digest, dict[Digest, bytes]] = {}
        self._lists: dict[Digest, list[Digest]] = {}
        self._sent: set[Digest] = set()
        self._last_list: tuple[Digest | None, list[Digest]] = (None, [])
        self._last_values: dict[str, tuple[Digest, bytes]] = {}
        self._last_snapshot: tuple[Mapping[str, Digest] | None, Digest] = (None, b"")
        self._released: dict[Digest, bytes] = {}

    def hold_value(self, digest: Digest, parts: dict[Digest, bytes]) -> bool:
        """Keep a value's blob and those of its long texts. False if it is known already."""
        new = digest not in self._sent and digest not in self._values
        if new:
            self._values[digest] = parts
        return new

    def hold_list(self, messages: list[Digest]) -> Digest:
        digest = blobs.list_digest(messages)
        if digest not in self._sent:
            self._lists[digest] = messages
        return digest

    def publish(self, fields: Mapping[str, Digest], state: bool = False) -> Digest:
        """Release a snapshot and all that it needs. A state's messages are the best next base."""
        if fields == self._last_snapshot[0]:
            return self._last_snapshot[1]
        blob = blobs.snapshot_blob(fields)
        digest = blobs.digest_of(blob)
        if digest not in self._sent:
            for name, part in fields.items():
                if part in self._lists:
                    self._release_list(part, state)
                elif part in self._values:
                    self._release_value(part, name.rpartition(".")[2])
            self._release(digest, blob)
        if state:
            self._last_snapshot = (fields, digest)
        return digest

    def released(self) -> dict[Digest, bytes]:
        """The blobs released since the last call."""
        released, self._released = self._released, {}
        return released

    def _release_list(self, digest: Digest, state: bool) -> None:
        messages = self._lists.pop(digest)
        base, known = self._last_list
        pieces = blobs.pieces_from(known, messages)
        new = [piece for piece in pieces if isinstance(piece, bytes)]
        for message in new:
            for part, blob in self._values.pop(message, {}).items():
                self._release(part, blob)
        delta = blobs.Delta(base if len(new) < len(pieces) else None, pieces)
        self._release(digest, blobs.list_blob(delta))
        if state or len(messages) >= len(known):
            self._last_list = (digest, messages)

    def _release_value(self, digest: Digest, field: str) -> None:
        parts = self._values.pop(digest)
        if patches.worth_patching(whole := parts[digest]):
            if last := self._last_values.get(field):
                parts = parts | {digest: patches.shortest(digest, whole, *last)}
            self._last_values[field] = (digest, whole)
        for part, blob in parts.items():
            self._release(part, blob)

    def _release(self, digest: Digest, blob: bytes) -> None:
        if digest not in self._sent:
            self._sent.add(digest)
            self._released[digest] = blob
