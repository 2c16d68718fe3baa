"""Gives each run of a replay the agent as new, as the original's own processes did."""

from collections import Counter, OrderedDict, defaultdict, deque
from typing import Any

from langgraph.store.memory import InMemoryStore

from tracer.runner.worker import building

_CONTAINERS = (dict, defaultdict, OrderedDict, Counter, list, set, deque)


class Rewinder:
    """Building anew is not enough: a store or middleware that a module holds is used again."""

    def __init__(self) -> None:
        self._first: dict[int, tuple[Any, Any]] = {}
        """Each container that was met, with what it held then."""

    def rewind(self, graph: building.Graph) -> None:
        pending: list[Any] = [vars(each) for each in building.blueprint(graph).middleware]
        if type(graph.store) is InMemoryStore:
            pending += (getattr(graph.store, name) for name in InMemoryStore.__slots__)
        seen = set()
        while pending:
            if type(held := pending.pop()) in _CONTAINERS and id(held) not in seen:
                seen.add(id(held))
                self._refill(held)
                pending += held.values() if isinstance(held, dict) else held

    def _refill(self, container: Any) -> None:
        """In place, since hooks and tools may share it."""
        if id(container) not in self._first:
            self._first[id(container)] = container, container.copy()
            return
        container.clear()
        fill = container.update if isinstance(container, dict | set) else container.extend
        fill(self._first[id(container)][1])
