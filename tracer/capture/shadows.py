"""A shadow is a copy that equals a live value for as long as that value is unchanged.

Comparing runs at the speed of `==` on dictionaries, which is what makes it affordable to check
the whole state around every hook. Always write `shadow == live`, so that no `__eq__` of the
program's own is asked.
"""

import dataclasses
import datetime as dt
from decimal import Decimal
from operator import eq
from typing import Any

from tracer.capture.convert import convert
from tracer.recording.codec import IMMUTABLE
from tracer.recording.values import Instance, Message

NEVER = object()
"""The shadow of a value that was cut: nothing equals it."""
_LOOSE = frozenset({bool, int, float, Decimal, dt.datetime, dt.time})
"""Classes with values that differ and yet are equal, such as 1, 1.0 and True."""
_COUNTED = ("usage_metadata", "response_metadata")
"""Most messages have numbers here, and nothing depends on their class."""


class _Exact:
    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, live: object) -> bool:
        value = self.value
        return live is value or (
            type(live) is type(value) and live == value and _alike(live, value)
        )


def _alike(one: object, other: object) -> bool:
    return type(one) is int or repr(one) == repr(other)


class _Converted:
    __slots__ = ("kind", "shadow")

    def __init__(self, value: object) -> None:
        self.kind = type(value)
        self.shadow = shadow_of(convert(value))

    def __eq__(self, live: object) -> bool:
        return type(live) is self.kind and bool(self.shadow == convert(live))


def shadow_of(value: Any, exact: bool = True) -> Any:
    """Only for values that packed whole, which shows that they have no cycle."""
    kind = type(value)
    if kind in IMMUTABLE:
        loose = exact and kind in _LOOSE and (kind is not float or value.is_integer())
        return _Exact(value) if loose else value
    if kind is dict:
        return {
            key: item
            if item is None or type(item) is str
            else shadow_of(item, exact and key not in _COUNTED)
            for key, item in value.items()
        }
    if kind is list or kind is tuple:
        return kind([shadow_of(item, exact) for item in value])
    if kind is set or kind is frozenset:
        return frozenset(value)
    if kind is Instance or kind is Message:
        return kind(*(shadow_of(getattr(value, each.name)) for each in dataclasses.fields(value)))
    return _Converted(value)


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
