"""A cache with a budget, shared by the threads of one process."""

import threading
from collections import OrderedDict
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Lru(Generic[K, V]):
    """Forgets what was least recently used once the sizes add up to more than `room`.

    Each value is charged `least` on top of its size, for the objects that hold it.
    """

    def __init__(self, room: int, least: int = 1) -> None:
        self._room = room
        self._least = least
        self._used = 0
        self._items: OrderedDict[K, tuple[V, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: K) -> V | None:
        with self._lock:
            if key not in self._items:
                return None
            self._items.move_to_end(key)
            return self._items[key][0]

    def take(self, key: K) -> V | None:
        """Remove and return a value, so that the caller is the only one to change it."""
        with self._lock:
            value, size = self._items.pop(key, (None, 0))
            self._used -= size
            return value

    def put(self, key: K, value: V, size: int = 0) -> V:
        size += self._least
        with self._lock:
            self._used += size - self._items.pop(key, (None, 0))[1]
            self._items[key] = (value, size)
            while self._used > self._room:
                self._used -= self._items.popitem(last=False)[1][1]
        return value
