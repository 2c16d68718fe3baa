"""What a process remembers of one thread, so that its cost follows what is new.

Taking a value gives its digest and sends nothing. Only publishing releases blobs, so what a
policy hides can be compared without leaving the process.
"""

import threading
from collections.abc import Collection, Mapping
from operator import is_
from typing import Any

from langchain_core.messages import BaseMessage

from tracer.capture.packing import Anonymizer, pack
from tracer.capture.shadows import NEVER, matches, shadow_of
from tracer.recording import blobs
from tracer.recording.values import WITHHELD, Digest

Taken = dict[str, Digest]
"""The fields of a snapshot, each with its digest."""

_Known = tuple[Any, Digest]
"""A shadow, and the digest of the value that it was made from."""

_VERSIONS = 3
"""How many versions of one message or field are kept: hooks often alternate between two."""
_RECENT_LISTS = 8
_ENTRY_BYTES = 600
"""Roughly what remembering a value costs, beside its text."""


class ThreadMemory:
    """Hold `lock` from taking a snapshot until its event is queued, so blobs precede their use."""

    def __init__(self, anonymizer: Anonymizer | None = None) -> None:
        self.lock = threading.RLock()
        self._anonymizer = anonymizer
        self.forget()

    def forget(self) -> None:
        """Start again, so that whatever is used from now on is sent anew."""
        with self.lock:
            self.size = 0
            self._versions: dict[Any, list[_Known]] = {}
            self._lists: dict[int, _Known] = {}
            self._checked: dict[int, tuple[list[Any], Digest]] = {}
            self._unsent: dict[Digest, dict[Digest, bytes] | list[Digest]] = {}
            self._sent: set[Digest] = set()
            self._base: tuple[Digest | None, list[Digest]] = (None, [])
            self._released: dict[Digest, bytes] = {}

    def touch(self) -> None:
        """The program's own code has run, so any message may have been changed in place."""
        self._checked = {}

    def take(self, fields: Mapping[str, Any]) -> Taken:
        return {
            name: self._messages(value)
            if type(value) is list and name.endswith("messages")
            else self._value(name.rpartition(".")[2], value)
            for name, value in fields.items()
        }

    def publish(self, taken: Taken, withheld: Collection[str] = (), state: bool = False) -> Digest:
        """Release a snapshot's blobs. `withheld` names the fields to leave out."""
        if withheld:
            cut = self._value("", WITHHELD)
            taken = {name: cut if name in withheld else digest for name, digest in taken.items()}
        blob = blobs.snapshot_blob(taken)
        digest = blobs.digest_of(blob)
        if digest not in self._sent:
            for part in taken.values():
                self._release(part, state)
            self._send(digest, blob)
        return digest

    def released(self) -> dict[Digest, bytes]:
        """The blobs published since the last call."""
        released, self._released = self._released, {}
        return released

    def _value(self, slot: str, value: Any) -> Digest:
        return self._version((slot, type(value)), value, value)[1]

    def _version(self, slot: Any, value: Any, live: Any) -> _Known:
        """Find the version whose shadow equals `live`, or pack `value` as a new one."""
        versions = self._versions.setdefault(slot, [])
        for version in versions:
            if matches(version[0], live):
                return version
        packed = pack(value, self._anonymizer)
        if packed.digest not in self._sent and packed.digest not in self._unsent:
            self._unsent[packed.digest] = packed.blobs
            self.size += _ENTRY_BYTES + sum(map(len, packed.blobs.values()))
        version = (shadow_of(live) if packed.whole else NEVER, packed.digest)
        versions[:] = [version, *versions[: _VERSIONS - 1]]
        return version

    def _messages(self, live: list[Any]) -> Digest:
        count = len(live)
        checked = self._checked.get(count)
        if checked and all(map(is_, checked[0], live)):
            return checked[1]
        try:
            attributes = list(map(vars, live))
        except TypeError:
            return self._value("messages", live)
        known = self._lists.get(count)
        if known is None or not matches(known[0], attributes):
            if not all(issubclass(kind, BaseMessage) for kind in set(map(type, live))):
                return self._value("messages", live)
            known = self._new_list(live, attributes)
        self._checked[count] = (live.copy(), known[1])
        return known[1]

    def _new_list(self, live: list[BaseMessage], attributes: list[Any]) -> _Known:
        versions = [
            self._version(own["id"], message, own)
            for message, own in zip(live, attributes, strict=True)
        ]
        digests = [digest for _, digest in versions]
        digest = blobs.list_digest(digests)
        if digest not in self._sent:
            self._unsent[digest] = digests
        if len(self._lists) >= _RECENT_LISTS:
            self._lists.clear()
        known = self._lists[len(live)] = ([shadow for shadow, _ in versions], digest)
        return known

    def _release(self, digest: Digest, state: bool) -> None:
        unsent = self._unsent.pop(digest, None)
        if isinstance(unsent, dict):
            for part, blob in unsent.items():
                self._send(part, blob)
        elif unsent is not None:
            base, known = self._base
            pieces = blobs.pieces_from(known, unsent)
            for piece in pieces:
                if isinstance(piece, bytes):
                    self._release(piece, state)
            if not any(isinstance(piece, tuple) for piece in pieces):
                base = None
            self._send(digest, blobs.list_blob(blobs.Delta(base, pieces)))
            if state or len(unsent) >= len(known):
                self._base = (digest, unsent)

    def _send(self, digest: Digest, blob: bytes) -> None:
        if digest not in self._sent:
            self._sent.add(digest)
            self._released[digest] = blob


def differing(before: Taken, after: Taken) -> tuple[str, ...]:
    """The names of the fields that differ."""
    if before == after:
        return ()
    return tuple(name for name in before | after if before.get(name) != after.get(name))
