"""Releases each blob of a thread once, when a recorded snapshot needs it, spelled briefly."""

from tracer.capture.versions import Listed, Taken, Version
from tracer.recording import blobs, patches
from tracer.recording.values import Digest


class Publisher:
    def __init__(self) -> None:
        self.released: dict[Digest, bytes] = {}
        """The blobs that have to go with the next events."""
        self.released_bytes = 0
        self._sent: set[Digest] = set()
        self._last_list: tuple[Digest | None, list[Digest]] = (None, [])
        self._last_values: dict[str, tuple[Digest, bytes]] = {}

    def publish(self, taken: Taken) -> Digest:
        """Release a snapshot and all that it needs."""
        sent = self._sent
        if (digest := taken.known_digest) and digest in sent:
            return digest
        digests = {}
        for name, part in taken.fields.items():
            if (digest := part.known_digest) is None or digest not in sent:
                if isinstance(part, Listed):
                    digest = self._release_list(part, taken.is_state)
                else:
                    digest = self._release_value(part, name.rpartition(".")[2])
            digests[name] = digest
        blob = blobs.snapshot_blob(digests)
        digest = taken.known_digest = blobs.digest_of(blob)
        if digest not in sent:
            sent.add(digest)
            self.released[digest] = blob
            self.released_bytes += len(blob)
        return digest

    def hand_over(self) -> dict[Digest, bytes]:
        released, self.released, self.released_bytes = self.released, {}, 0
        return released

    def _release_list(self, listed: Listed, is_state: bool) -> Digest:
        digest = listed.digest()
        if digest in self._sent:
            return digest
        messages = listed.digests()
        base, known = self._last_list
        pieces = blobs.pieces_from(known, messages)
        place, sliced = 0, False
        for piece in pieces:
            if isinstance(piece, tuple):
                place, sliced = place + piece[1] - piece[0], True
                continue
            if piece not in self._sent:
                self._release(listed.messages[place].give_blobs())
            place += 1
        self._release({digest: blobs.list_blob(blobs.Delta(base if sliced else None, pieces))})
        if is_state or len(messages) >= len(known):  # A state's messages are the best next base.
            self._last_list = (digest, messages)
        return digest

    def _release_value(self, version: Version, field: str) -> Digest:
        digest = version.digest()
        if digest in self._sent:
            return digest
        parts = version.give_blobs()
        if patches.worth_patching(whole := parts[digest]):
            if last := self._last_values.get(field):
                parts = parts | {digest: patches.shortest(digest, whole, *last)}
            self._last_values[field] = (digest, whole)
        self._release(parts)
        return digest

    def _release(self, parts: dict[Digest, bytes]) -> None:
        if not self._sent.isdisjoint(parts):
            parts = {digest: blob for digest, blob in parts.items() if digest not in self._sent}
        self._sent.update(parts)
        self.released |= parts
        self.released_bytes += sum(map(len, parts.values()))
