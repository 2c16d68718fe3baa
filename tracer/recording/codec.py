"""Values to bytes and back, exactly: MessagePack, with extensions for what it lacks."""

import datetime as dt
from collections.abc import Callable, Collection
from decimal import Decimal
from enum import IntEnum
from operator import attrgetter
from typing import Any
from uuid import UUID

import msgspec
from msgspec.msgpack import Ext

from tracer import limits
from tracer.recording.values import UNREADABLE, Cut, Digest, Instance, Message

LONG_TEXT = 200
"""Text of this length is stored apart, so that a message can change without repeating it."""


class Tag(IntEnum):
    TEXT = 1
    ODD_TEXT = 2
    BIG_INT = 3
    TUPLE = 4
    SET = 5
    FROZENSET = 6
    MAP = 7
    MESSAGE = 8
    INSTANCE = 9
    CUT = 10
    DATETIME = 11
    DATE = 12
    TIME = 13
    TIMEDELTA = 14
    DECIMAL = 15
    UUID = 16


_encode = msgspec.msgpack.Encoder().encode
_PARTS = attrgetter(
    "role", "content", "id", "name", "tool_calls", "tool_call_id", "status", "extra"
)
_TEXT_ONLY = {str}
_AS_THEY_ARE = {type(None), bool, float}
_COLLECTIONS: dict[type, Tag] = {tuple: Tag.TUPLE, set: Tag.SET, frozenset: Tag.FROZENSET}
_SPELLED: dict[type, Tag] = {
    dt.datetime: Tag.DATETIME,
    dt.date: Tag.DATE,
    dt.time: Tag.TIME,
    Decimal: Tag.DECIMAL,
    UUID: Tag.UUID,
}
IMMUTABLE = frozenset({type(None), bool, int, float, str, bytes, dt.timedelta, Cut, *_SPELLED})
"""The classes that are packed as they are, and whose values cannot change."""


def to_utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def from_utf8(data: bytes | memoryview) -> str:
    return str(data, "utf-8", "surrogatepass")


def _extension(tag: Tag, parts: Any) -> Ext:
    return Ext(int(tag), _encode(parts))


def cut(reason: str) -> Ext:
    return _extension(Tag.CUT, reason)


class Packer:
    """Packs one value, in bounded time. Subclasses store long text and convert live objects."""

    __slots__ = ("_open", "room")

    def __init__(self) -> None:
        self.room = limits.VALUE_ITEMS
        self._open: set[int] = set()

    def pack(self, value: Any) -> bytes:
        return _encode(self.plain(value))

    def convert(self, value: object) -> Any:
        """Return a recordable stand-in for an object of a class that the codec does not know."""
        return Cut(f"{type(value).__qualname__} object")

    def text(self, text: str) -> Any:
        if not text.isascii():
            try:
                text.encode()
            except UnicodeEncodeError:
                return Ext(Tag.ODD_TEXT.value, to_utf8(text))
        return text

    @staticmethod
    def reference(digest: Digest) -> Ext:
        """What `text` returns for text that it has stored apart."""
        return Ext(int(Tag.TEXT), digest)

    def each(self, values: Collection[Any]) -> list[Any]:
        """The items of a list or the values of a dictionary, made plain."""
        plain = self.plain
        return [plain(value) for value in values]

    def plain(self, value: Any) -> Any:
        """The value in the terms of MessagePack."""
        kind = type(value)
        if kind is str:
            return value if len(value) < LONG_TEXT and value.isascii() else self.text(value)
        if kind in _AS_THEY_ARE:
            return value
        if kind is int:
            return value if -(2**63) <= value < 2**64 else _extension(Tag.BIG_INT, hex(value))
        if (kind is dict or kind is list) and not value:
            return value
        if kind is bytes:
            return value if len(value) <= limits.TEXT_LENGTH else cut("too long")
        outer, own = self._open, id(value)
        if own in outer:
            return cut("a cycle")
        if len(outer) >= limits.VALUE_DEPTH:
            return cut("nested too deeply")
        outer.add(own)
        try:
            return self._compound(value, kind)
        except Exception as error:
            return cut(f"{kind.__qualname__} object that raised {type(error).__name__}")
        finally:
            outer.remove(own)

    def _compound(self, value: Any, kind: type) -> Any:
        plain = self.plain
        if kind is dict or kind is list or kind in _COLLECTIONS:
            if len(value) > self.room:
                return cut("too many items")
            self.room -= len(value)
            if kind is list:
                return self.each(value)
            if kind is not dict:
                return _extension(_COLLECTIONS[kind], self.each(value))
            items = self.each(value.values())
            if _TEXT_ONLY.issuperset(map(type, value)) and "".join(value).isascii():
                return dict(zip(value, items, strict=True))
            return _extension(Tag.MAP, [*zip(map(plain, value), items, strict=True)])
        if kind is Message:
            parts = [None if part is None else plain(part) for part in _PARTS(value)]
            return _extension(Tag.MESSAGE, parts)
        if kind is Instance:
            return _extension(Tag.INSTANCE, (value.type, plain(value.fields)))
        if kind is Cut:
            return cut(value.reason)
        if kind in _SPELLED:
            return _extension(_SPELLED[kind], str(value))
        if kind is dt.timedelta:
            return _extension(Tag.TIMEDELTA, (value.days, value.seconds, value.microseconds))
        value = self.convert(value)
        return self._compound(value, Message) if type(value) is Message else plain(value)


def _message(parts: list[Any]) -> Message:
    """Build a message whose fields have their declared types, whatever was cut or sent."""
    role, content, id_, name, calls, call_id, status, extra = parts
    id_, name, call_id, status = (
        part if isinstance(part, str) else None for part in (id_, name, call_id, status)
    )
    calls = [call for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []
    extra = extra if isinstance(extra, dict) else {}
    return Message(str(role), content, id_, name, calls, call_id, status, extra)


def _instance(parts: list[Any]) -> Instance | Cut:
    name, fields = parts
    return fields if isinstance(fields, Cut) else Instance(str(name), dict(fields))


_BUILDERS: dict[int, Callable[[Any], Any]] = {
    Tag.BIG_INT: lambda digits: int(digits, 16),
    Tag.TUPLE: tuple,
    Tag.SET: set,
    Tag.FROZENSET: frozenset,
    Tag.MAP: dict,
    Tag.MESSAGE: _message,
    Tag.INSTANCE: _instance,
    Tag.CUT: lambda reason: Cut(str(reason)),
    Tag.DATETIME: dt.datetime.fromisoformat,
    Tag.DATE: dt.date.fromisoformat,
    Tag.TIME: dt.time.fromisoformat,
    Tag.TIMEDELTA: lambda parts: dt.timedelta(*parts),
    Tag.DECIMAL: Decimal,
    Tag.UUID: UUID,
}
_MALFORMED = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, RecursionError)


def pack(value: Any) -> bytes:
    """Pack a recorded value, with all its text in place."""
    return Packer().pack(value)


def unpack(data: bytes | memoryview, text: Callable[[Digest], Any] = lambda _: UNREADABLE) -> Any:
    """Unpack a value; `text` looks up text that was stored apart. Bad bytes give `UNREADABLE`."""
    depth = 0

    def extension(tag: int, body: memoryview) -> Any:
        nonlocal depth
        if tag == Tag.TEXT:
            return text(bytes(body))
        if tag == Tag.ODD_TEXT:
            return from_utf8(body)
        if depth > limits.VALUE_DEPTH:
            raise RecursionError
        depth += 1
        parts = msgspec.msgpack.decode(body, ext_hook=extension)
        depth -= 1
        return _BUILDERS[tag](parts)

    try:
        return msgspec.msgpack.decode(data, ext_hook=extension)
    except (msgspec.DecodeError, *_MALFORMED):
        return UNREADABLE
