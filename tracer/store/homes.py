"""Finds the thread and the row of each run in a batch, and makes those that are new."""

from collections import Counter
from collections.abc import Collection, Iterable

from tracer.recording.wire import Part
from tracer.store import bulk, keys, threads
from tracer.store.models import ErasedRun, Run, Thread, storable


class OvertakenError(Exception):
    """Another writer changed what was read before the transaction. Begin again."""


class Homes:
    """Reads with no lock, and makes sure of it in `lock`. A run that was erased gets no home."""

    def __init__(self, parts: Iterable[Part]) -> None:
        by_run = {part.run: part for part in parts}
        self._homes = dict(Run.objects.filter(id__in=by_run).values_list("id", "thread"))
        unknown = by_run.keys() - self._homes.keys()
        self._strangers = unknown - _erased(unknown)
        self.new: dict[str, Thread] = {}
        """The threads that have no row yet."""
        if self._strangers:
            self._house([part for part in by_run.values() if part.run in self._strangers])
        sizes = Counter(self._homes.values())
        self.firsts = {
            run: _next_run(self.new[thread], run)
            for run, thread in self._homes.items()
            if thread in self.new and sizes[thread] == 1
        }
        """The runs that are alone in a new thread."""

    def lock(self) -> tuple[dict[str, Thread], dict[str, Run]]:
        """Make the new threads and lock the others. Returns those, and all runs but `firsts`."""
        if self.new:
            rows = [self.new[id_] for id_ in sorted(self.new)]
            if keys.check() != self._keys or bulk.insert(rows, if_absent=True) < len(rows):
                raise OvertakenError
        old = set(self._homes.values()) - self.new.keys()
        locked = threads.lock(old) if old else {}
        if old - locked.keys() or _erased(self._strangers):
            raise OvertakenError
        stored = [run for run, thread in self._homes.items() if thread in old]
        runs = Run.objects.select_for_update(no_key=True).in_bulk(stored)
        for run in runs.values():
            run.thread = locked[run.thread_id]
        for id_, thread in self._homes.items():
            if id_ in self._strangers and id_ not in runs and id_ not in self.firsts:
                runs[id_] = _next_run(locked.get(thread) or self.new[thread], id_)
        return locked, runs

    def _house(self, parts: list[Part]) -> None:
        self._keys = keys.current()
        agents = {}
        for part in parts:
            # The sender's id is a plain hash of a label, which may be someone's name.
            id_ = self._homes[part.run] = keys.fingerprint(f"thread {part.thread} {part.agent}")
            agents[id_] = storable(part.agent)
        there = Thread.objects.filter(id__in=agents).values_list("id", flat=True)
        for id_ in agents.keys() - set(there):
            key = self._keys.new_thread_key()
            self.new[id_] = Thread(id=id_, family=id_, agent=agents[id_], outside=True, key=key)


def _erased(runs: Collection[str]) -> set[str]:
    if not runs:
        return set()
    return set(ErasedRun.objects.filter(id__in=runs).values_list("id", flat=True))


def _next_run(thread: Thread, id_: str) -> Run:
    run = threads.next_run(thread)
    run.id = id_
    return run
