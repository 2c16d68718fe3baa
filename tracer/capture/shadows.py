"""A shadow is a copy that equals a live value for as long as that value is unchanged.

Comparing runs at the speed of `==` on dictionaries, which is what makes it affordable to check
the whole state around every hook. Always write `shadow == live`, so that no `__eq__` of the
program's own is asked.
"""

import dataclasses
from operator import eq
from typing import Any

from tracer.capture.convert import convert
from tracer.recording.codec import IMMUTABLE
from tracer.recording.values import Instance, Message

NEVER = object()
"""The shadow of a value that was cut: nothing equals it."""


class _Converted:
    __slots__ = ("kind", "shadow")

    def __init__(self, value: object) -> None:
        self.kind = type(value)
        self.shadow = shadow_of(convert(value))

    def __eq__(self, live: object) -> bool:
        return type(live) is self.kind and bool(self.shadow == convert(live))


def shadow_of(value: Any) -> Any:
    """Only for values that packed whole, which shows that they have no cycle."""
    kind = type(value)
    if kind in IMMUTABLE:
        return value
    if kind is dict:
        return {k: v if type(v) in IMMUTABLE else shadow_of(v) for k, v in value.items()}
    if kind is list or kind is tuple:
        return kind([shadow_of(item) for item in value])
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
