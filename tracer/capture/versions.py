"""Values and snapshots as they once were: copied in the hook, and packed later, many at a time.

Code that runs once between two steps of the graph finds the processor's caches cold, and takes
over twice as long as in a loop. So a hook waits only for what cannot be done later.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from msgspec import Struct

from tracer.capture import packing
from tracer.capture.convert import is_plain_message, message_of
from tracer.capture.credentials import Keys, known_keys
from tracer.capture.shadows import NEVER, Copier
from tracer.recording import blobs
from tracer.recording.values import Cut, Digest, rewrite

Anonymizer = Callable[[dict[str, Any]], dict[str, Any]]
_ENTRY_BYTES = 1500
"""Roughly what remembering a value costs, beside its text."""
_digest = attrgetter("known_digest")


class Version(Struct, gc=False, eq=False):
    shadow: Any
    value: Any
    """What is packed. `NEVER` where that had to be done at once."""
    size: int
    keys: Keys
    """The credentials that were known when it was taken."""
    is_message: bool = False
    """Whether `value` holds a message's attributes."""
    items: packing.Items | None = None
    """Handed on from each version of a value to the next."""
    shared: bool = False
    """Whether many threads send it, so that its blobs are worth keeping."""
    known_digest: Digest | None = None
    _blobs: dict[Digest, bytes] | None = None

    def digest(self) -> Digest:
        return self.known_digest or self._pack()[0]

    def give_blobs(self) -> dict[Digest, bytes]:
        found = self._blobs or self._pack()[1]
        if not self.shared and self.value is not NEVER:
            self._blobs = None
        return found

    def _pack(self) -> tuple[Digest, dict[Digest, bytes]]:
        value = message_of(self.value) if self.is_message else self.value
        packed = packing.pack(value, self.items, self.keys)
        self.known_digest, self._blobs = packed
        return packed


class Listed(Struct, gc=False, eq=False):
    """A version of a list of messages."""

    shadows: list[Any]
    messages: list[Version]
    known_digest: Digest | None = None

    def digests(self) -> list[Digest]:
        found = [*map(_digest, self.messages)]
        for place in range(len(found) if all(found) else found.index(None), len(found)):
            found[place] = self.messages[place].digest()
        return found

    def digest(self) -> Digest:
        self.known_digest = digest = self.known_digest or blobs.list_digest(self.digests())
        return digest


class Taken:
    """A snapshot. An event holds it in the place of its digest, until the event is packed."""

    fields: dict[str, Version | Listed] = {}
    messages = 0
    """How many its `messages` field holds."""
    is_state = False
    known_digest: Digest | None = None

    def but_with(self, fields: dict[str, Version | Listed]) -> "Taken":
        other = Taken()
        other.fields, other.is_state = self.fields | fields, self.is_state
        return other


def version_of(
    value: Any, live: Any, earlier: Version | None, anonymizer: Anonymizer | None
) -> Version:
    """`live` is what later looks compare: the value itself, or a message's attributes."""
    copier = Copier()
    try:
        shadow = copier.shadow(live, earlier.shadow if earlier else None)
    except Exception:
        shadow = NEVER
    is_message = live is not value
    if anonymizer:
        value = _anonymized(packing.freeze(value), anonymizer)
    if shadow is NEVER or (is_message and not anonymizer and not is_plain_message(value)):
        return _packed_now(shadow, value, earlier)
    size = _ENTRY_BYTES + (len(live) if type(live) in (str, bytes) else copier.size)
    if anonymizer:
        return Version(shadow, value, 2 * size, known_keys())
    return Version(shadow, shadow, size, known_keys(), is_message, earlier.items if earlier else {})


def _packed_now(shadow: Any, value: Any, earlier: Version | None) -> Version:
    """For a value that its shadow cannot stand for. It is `earlier` if nothing has changed."""
    digest, found = packing.pack(value, None, keys := known_keys())
    if earlier and earlier.shadow is shadow and earlier.known_digest == digest:
        return earlier
    size = _ENTRY_BYTES + sum(map(len, found.values()))
    return Version(shadow, NEVER, size, keys, items={}, known_digest=digest, _blobs=found)


def differing(before: Taken, after: Taken) -> tuple[str, ...]:
    """The names of the fields that differ."""
    old, new = before.fields, after.fields
    if old == new:
        return ()
    return tuple([name for name in old | new if _differ(old.get(name), new.get(name))])


def _differ(old: Version | Listed | None, new: Version | Listed | None) -> bool:
    return old is not new and (old is None or new is None or old.digest() != new.digest())


def _anonymized(value: Any, anonymizer: Anonymizer) -> Any:
    def anonymous(text: str) -> Any:
        try:
            return anonymizer({"content": text})["content"]
        except Exception as error:
            return Cut(f"the anonymizer raised {type(error).__name__}")

    return rewrite(value, anonymous)
