"""The live objects of the current step, whose versions hold until one of them changes in place.

A step's hooks look at the same few objects again and again. One comparison of them all, after the
program's code has run, replaces a comparison of each at every look.
"""

from collections.abc import Callable, Sequence
from operator import call
from typing import Any

from tracer.capture.versions import Listed, Taken, Version

Reader = Callable[[Any], Any]
Key = tuple[Reader | None, int]
"""How an object is read, and its id."""
_MOST_CONSTANTS = 64
_MOST_OBJECTS = 200
"""Past this a watch gives up, so that a step of many calls does not compare them all at each."""


class Watch:
    """It keeps each object that it knows by `id`, so that the id stays the object's own."""

    def __init__(self, earlier: "Watch | None" = None) -> None:
        """It inherits the values that cannot change."""
        self._constants: dict[Key, Version | Listed] = {}
        self._kept: list[Any] = []
        if earlier and len(earlier._kept) < _MOST_CONSTANTS:
            self._constants, self._kept = earlier._constants, earlier._kept
        self.known = self._constants.copy()
        self.taken: dict[tuple[object, ...], Taken] = {}
        """By the names of a snapshot's fields, and the ids of their values."""
        self._values: list[Any] = []
        self._shadows: list[Any] = []
        self._objects: list[Any] = []
        self._readers: list[Reader] = []
        self._readings: list[Any] = []

    def add_constant(self, value: Any, version: Version) -> None:
        key = (None, id(value))
        self.known[key] = self._constants[key] = version
        self._kept.append(value)

    def add_value(self, value: Any, shadow: Any) -> None:
        self._values.append(value)
        self._shadows.append(shadow)

    def add_objects(self, objects: Sequence[Any], reader: Reader, shadows: list[Any]) -> None:
        """Each shadow is that of what `reader` makes of its object."""
        self._objects += objects
        self._readers += [reader] * len(objects)
        self._readings += shadows

    def holds(self, objects_too: bool) -> bool:
        try:
            return (
                self._shadows == self._values
                and len(self._values) < _MOST_OBJECTS
                and not (
                    objects_too and self._readings != [*map(call, self._readers, self._objects)]
                )
            )
        except Exception:  # An array's `==` has no truth value.
            return False
