"""One value as a blob, with its long texts as blobs of their own."""

from collections.abc import Collection
from typing import Any, NamedTuple

from msgspec import Raw

from tracer import limits
from tracer.capture.convert import convert
from tracer.capture.credentials import Keys, scrub
from tracer.capture.shadows import MANY, Exact, StandIn
from tracer.recording import blobs, codec
from tracer.recording.values import Digest

_SCALARS = codec.IMMUTABLE | {Exact}


class _Item(NamedTuple):
    shadow: Any
    """Kept so that its id stays its own."""
    packed: Raw
    blobs: dict[Digest, bytes]
    room: int
    keys: Keys
    """What its blobs were scrubbed of."""


Items = dict[int, _Item]
"""What the long collections in a shadow held when it was packed, by id."""


class _InPlace(codec.Packer):
    __slots__ = ()

    def convert(self, value: object) -> Any:
        return value.value if isinstance(value, StandIn) else convert(value)


class _TextApart(_InPlace):
    __slots__ = ("_earlier", "_keys", "_within", "blobs", "items")

    def __init__(self, earlier: Items, keys: Keys) -> None:
        super().__init__()
        self.blobs: dict[Digest, bytes] = {}
        self.items: Items = {}
        self._earlier = earlier
        self._keys = keys
        self._within = False

    def each(self, values: Collection[Any]) -> list[Any]:
        """A collection that grows is packed at the cost of its new items."""
        if len(values) < MANY or self._within:
            return super().each(values)
        return [self.plain(v) if type(v) in _SCALARS else self._item(v) for v in values]

    def _item(self, shadow: Any) -> Raw:
        item = self._earlier.get(id(shadow))
        if item and item.room <= self.room and (not item.blobs or item.keys == self._keys):
            self.room -= item.room
        else:
            others, room = self.blobs, self.room
            self.blobs, self._within = {}, True
            item = _Item(shadow, Raw(self.pack(shadow)), self.blobs, room - self.room, self._keys)
            self.blobs, self._within = others, False
        self.items[id(shadow)] = item
        self.blobs |= item.blobs
        return item.packed

    def text(self, text: str) -> Any:
        if len(text) < codec.LONG_TEXT:
            return super().text(text)
        if len(text) > limits.TEXT_LENGTH:
            return codec.cut("too long")
        return self.reference(self.keep(blobs.TEXT + codec.to_utf8(text)))

    def keep(self, blob: bytes) -> Digest:
        blob = scrub(blob, self._keys)
        digest = blobs.digest_of(blob)
        self.blobs[digest] = blob
        return digest


def pack(value: Any, items: Items | None, keys: Keys) -> tuple[Digest, dict[Digest, bytes]]:
    """The digest of a value, and every blob that it needs. Updates `items`."""
    packer = _TextApart(items or {}, keys)
    digest = packer.keep(blobs.VALUE + packer.pack(value))
    if items is not None and packer.items:
        items.clear()
        items |= packer.items
    return digest, packer.blobs


def freeze(value: Any) -> Any:
    """The value as it would be read from a recording."""
    return codec.unpack(_InPlace().pack(value))
