"""A shadow is a copy that equals a live value for as long as that value is unchanged.

Comparing runs at the speed of `==` on dictionaries, which is what makes it affordable to check
the whole state around every hook. Always write `shadow == live`, so that no `__eq__` of the
program's own is asked.
"""

import dataclasses
import datetime as dt
from collections.abc import Collection
from decimal import Decimal
from itertools import chain, repeat
from operator import eq, is_, length_hint
from typing import Any

from tracer import limits
from tracer.capture.convert import convert, is_plain_message, message_of
from tracer.recording.codec import IMMUTABLE
from tracer.recording.values import Instance, Message

Kinds = frozenset[type]
Path = tuple[int, ...]
"""The ids of the values that a part is within."""

MANY = 16
"""A collection of this length is long: it is copied and packed at the cost of its new items."""
_ITEM_BYTES = 32
NEVER = object()
"""The shadow of a value that cannot be copied: nothing equals it."""
_LOOSE = frozenset({bool, int, float, Decimal, dt.datetime, dt.time})
"""Classes with values that differ and yet are equal, such as 1, 1.0 and True."""
_STRICT = IMMUTABLE - _LOOSE
_COUNTED = ("usage_metadata", "response_metadata")
"""Most messages have numbers here, and nothing depends on their class."""


class StandIn:
    """The shadow of a value that a plain copy would not compare rightly with."""

    __slots__ = ("value",)
    value: Any
    """What is recorded."""


class Exact(StandIn):
    __slots__ = ()

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, live: object) -> bool:
        value = self.value
        return live is value or (
            type(live) is type(value)
            and live == value
            and (type(live) is int or repr(live) == repr(value))
        )


class _Converted(StandIn):
    __slots__ = ("_kind",)

    def __init__(self, kind: type, shadow: object) -> None:
        self._kind, self.value = kind, shadow

    def __eq__(self, live: object) -> bool:
        return type(live) is self._kind and bool(self.value == convert(live))


class _Attributes(StandIn):
    """For an object that is no more than its `__dict__`, which spares converting it to compare."""

    __slots__ = ("_attributes", "_kind")

    def __init__(self, kind: type, attributes: dict[str, Any], value: object) -> None:
        self._kind, self._attributes, self.value = kind, attributes, value

    def __eq__(self, live: object) -> bool:
        return (
            type(live) is self._kind
            and self._attributes == live.__dict__
            and not getattr(live, "__pydantic_extra__", None)
        )


class _Member(StandIn):
    """An object in a set or among a dictionary's keys, where it may yet change."""

    __slots__ = ("_hash",)

    def __init__(self, live: object, shadow: object) -> None:
        self._hash, self.value = hash(live), shadow

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, live: object) -> bool:
        return bool(self.value == live)


class Copier:
    """Makes the shadow of one value. It raises on a cycle, and past the limits of a value."""

    _items = 0
    _text = 0

    @property
    def size(self) -> int:
        """Roughly the bytes that the shadow holds."""
        return self._text + _ITEM_BYTES * self._items

    def shadow(
        self, value: Any, earlier: Any = None, shared: Kinds = _STRICT, path: Path = ()
    ) -> Any:
        """A long collection takes its unchanged items from an `earlier` shadow.

        Values of the `shared` classes are their own shadows.
        """
        kind = type(value)
        if kind in IMMUTABLE:
            loose = kind not in shared and (kind is not float or value.is_integer())
            return Exact(value) if loose else value
        if (kind is dict or kind is list) and not value:
            return kind()
        if id(value) in path or len(path) >= limits.VALUE_DEPTH or self._items > limits.VALUE_ITEMS:
            raise RecursionError
        path += (id(value),)
        if kind is dict:
            return self._dictionary(value, earlier, shared, path)
        if kind is list or kind is tuple:
            return kind(self._list(value, earlier, shared, path))
        if kind is set or kind is frozenset:
            self._items += len(value)
            self._text += sum(len(each) for each in value if type(each) is str)
            return kind(self._members(value, path))
        if kind is Instance or kind is Message:
            parts = [getattr(value, each.name) for each in dataclasses.fields(value)]
            return kind(*self._list(parts, None, _STRICT, path))
        return self._object(value, kind, path)

    def _item(self, value: Any, earlier: Any, shared: Kinds, path: Path) -> Any:
        """Only where it pays, since `==` overlooks the order of keys and some changes of class."""
        if earlier is not None and type(value) not in IMMUTABLE and matches(earlier, value):
            return earlier
        return self.shadow(value, earlier, shared, path)

    def _dictionary(
        self, value: dict[Any, Any], earlier: Any, shared: Kinds, path: Path
    ) -> dict[Any, Any]:
        copy, earlier = value.copy(), earlier if type(earlier) is dict else {}
        self._items += len(copy)
        text_keys = True
        for key, item in copy.items():
            if type(key) is not str:
                text_keys = False
            if type(item) not in shared:
                own = IMMUTABLE if key in _COUNTED else shared
                if len(copy) < MANY:
                    copy[key] = self.shadow(item, earlier.get(key), own, path)
                else:
                    copy[key] = self._item(item, earlier.get(key), own, path)
        self._text += sum(map(length_hint, copy.values()))
        if text_keys:
            return copy
        return dict(zip(self._members(copy, path), copy.values(), strict=True))

    def _members(self, members: Collection[Any], path: Path) -> Collection[Any]:
        if IMMUTABLE.issuperset(map(type, members)):
            return members
        return [
            each if type(each) in IMMUTABLE else _Member(each, self.shadow(each, path=path))
            for each in members
        ]

    def _list(self, value: Any, earlier: Any, shared: Kinds, path: Path) -> list[Any]:
        self._items += len(value)
        if self._items > limits.VALUE_ITEMS:
            raise RecursionError
        if shared.issuperset(map(type, value)):
            items = [*value]
        else:
            before = chain(earlier if type(earlier) is type(value) else (), repeat(None))
            shadow = self.shadow if len(value) < MANY else self._item
            items = [shadow(item, next(before), shared, path) for item in value]
        self._text += sum(map(length_hint, items))
        return items

    def _object(self, value: Any, kind: type, path: Path) -> StandIn:
        if is_plain_message(value):
            attributes = self._dictionary(vars(value), None, _STRICT, path)
            return _Attributes(kind, attributes, message_of(attributes))
        converted = convert(value)
        shadow = self.shadow(converted, None, _STRICT, path)
        if type(converted) is Instance and _same_items(converted.fields, value):
            return _Attributes(kind, shadow.fields, shadow)
        self._text += length_hint(shadow)
        return _Converted(kind, shadow)


def _same_items(fields: dict[str, Any], value: object) -> bool:
    own = getattr(value, "__dict__", None)
    return own is not None and [*own] == [*fields] and all(map(is_, own.values(), fields.values()))


def matches(shadow: object, live: object) -> bool:
    try:
        return bool(shadow == live)
    except Exception:  # An array's `==` has no truth value.
        return False


def common_prefix(shadows: list[Any], live: list[Any]) -> int:
    """How many of the first values match their shadows."""
    try:
        return [*map(eq, shadows, live), False].index(False)
    except Exception:
        return 0
