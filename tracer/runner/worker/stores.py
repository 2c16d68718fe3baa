"""Keeps what a replay's hooks write out of the agent's long-term store."""

from collections.abc import Iterable
from typing import Any

from langgraph.store.base import BaseStore, GetOp, ListNamespacesOp, Op, PutOp, Result, SearchOp
from langgraph.store.memory import InMemoryStore


class _Writes(InMemoryStore):
    """A class of its own, so that `Recall` does not take it for the agent's store."""


class Overlay(BaseStore):
    """Reads a store as if the writes had gone to it."""

    supports_ttl = True

    def __init__(self, real: BaseStore) -> None:
        self._real, self._own = real, _Writes()
        self._written: set[tuple[tuple[str, ...], str]] = set()
        """Deleted items too."""

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [
            self._merged(op, self._real.batch([read])[0] if (read := self._read(op)) else None)
            for op in ops
        ]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        results = []
        for op in ops:
            found = (await self._real.abatch([read]))[0] if (read := self._read(op)) else None
            results.append(self._merged(op, found))
        return results

    def _read(self, op: Op) -> Op | None:
        """What to ask the real store, if anything."""
        if isinstance(op, ListNamespacesOp):
            return op._replace(offset=0, limit=op.offset + op.limit)
        if isinstance(op, SearchOp):
            enough = op.offset + op.limit + len(self._written)
            return op._replace(offset=0, limit=enough, refresh_ttl=False)
        if isinstance(op, GetOp) and (op.namespace, op.key) not in self._written:
            return op._replace(refresh_ttl=False)
        return None

    def _merged(self, op: Op, real: Any) -> Any:
        if isinstance(op, PutOp):
            self._written.add((op.namespace, op.key))
        own: Any = self._own.batch([self._read(op) or op])[0]
        if isinstance(op, ListNamespacesOp):
            return sorted({*real, *own})[op.offset :][: op.limit]
        if isinstance(op, SearchOp):
            # A rewritten item keeps its place among the results, and new ones come last.
            items = {(item.namespace, item.key): item for item in (*real, *own)}
            gone = self._written - {(item.namespace, item.key) for item in own}
            return [items[key] for key in items if key not in gone][op.offset :][: op.limit]
        return real or own
