"""Recordings as they were made, with nothing masked. Only the store and the runner may read them.

Whatever is shown to anyone goes through `door`.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import overload

from tracer.recording.contents import Contents
from tracer.recording.runs import Recording, assemble
from tracer.recording.values import Digest
from tracer.store import chunks, code, content, threads
from tracer.store.models import Run, Thread


class Recordings(Sequence[Recording]):
    """Recordings that are each assembled when first asked for."""

    def __init__(self, length: int, make: Callable[[int], Recording]) -> None:
        self._places = range(length)
        self._make = make
        self._made: dict[int, Recording] = {}

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Recording]:
        return map(self.__getitem__, self._places)

    @overload
    def __getitem__(self, index: int) -> Recording: ...
    @overload
    def __getitem__(self, index: slice) -> "Recordings": ...
    def __getitem__(self, index: int | slice) -> "Recording | Recordings":
        if isinstance(index, slice):
            places = self._places[index]
            return Recordings(len(places), lambda at: self[places[at]])
        place = self._places[index]
        if place not in self._made:
            self._made[place] = self._make(place)
        return self._made[place]


class Reader:
    """Reads the runs of one thread, inherited ones included, in a constant number of queries."""

    def __init__(self, runs: list[Run]) -> None:
        self.runs = runs
        self.contents = Contents(self._fetch)
        self.recordings = Recordings(len(runs), self._recording)

    @cached_property
    def logs(self) -> dict[str, chunks.Log]:
        return chunks.load(self.runs)

    @cached_property
    def _shelves(self) -> list[content.Shelf]:
        return list(content.load({run.thread for run in self.runs}).values())

    def _fetch(self, digest: Digest) -> bytes | None:
        for shelf in self._shelves:
            if blob := shelf.fetch(digest):
                return blob
        return None

    def _recording(self, place: int) -> Recording:
        return assemble(self.logs[self.runs[place].id].events(), self.contents, code.get)


def recordings(thread: Thread) -> Sequence[Recording]:
    """One for each of `threads.runs(thread)`. That of a run that has not begun is empty."""
    return Reader(threads.runs(thread)).recordings
