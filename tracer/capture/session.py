"""The process's one recording session: its options, its threads' memories, and where events go."""

import threading
from dataclasses import dataclass
from functools import cached_property

from tracer import limits
from tracer.capture.memory import ThreadMemory, Versions
from tracer.capture.outbox import Outbox
from tracer.capture.policy import Rules
from tracer.capture.versions import Anonymizer


@dataclass(frozen=True)
class Options:
    sample: float = 1.0
    rules: Rules = Rules()  # noqa: RUF009
    anonymizer: Anonymizer | None = None

    @cached_property
    def hides(self) -> bool:
        return bool(self.rules.inputs or self.rules.outputs)


class Session:
    def __init__(self, outbox: Outbox, options: Options) -> None:
        self.outbox = outbox
        self.options = options
        self._steady: Versions = {}
        self.withheld: dict[str, str] = {}
        """The state keys that were written under a policy on outputs, each with its last writer.

        They hold for every agent, since one may be handed another's state.
        """
        self.start_afresh()
        outbox.forget = self.forget

    def start_afresh(self) -> None:
        self._lock = threading.RLock()
        self._memories: dict[str, ThreadMemory] = {}
        """The least recently used come first."""
        self._sizes: dict[str, int] = {}
        self._size = 0

    def memory(self, thread: str, lasting: bool) -> ThreadMemory:
        """A thread's memory. `lasting` says that the thread may have further runs."""
        with self._lock:
            memory = self._drop(thread)
            if memory is None or memory.is_bloated():
                memory = ThreadMemory(self._steady, self.options.anonymizer)
            if lasting:
                while (
                    self._size > limits.REMEMBERED_BYTES
                    or len(self._memories) >= limits.REMEMBERED_THREADS
                ):
                    self._drop(next(iter(self._memories)))
                self._memories[thread] = memory
        return memory

    def weigh(self, thread: str) -> None:
        """A run has ended, so its thread's memory counts against the limit."""
        with self._lock:
            if memory := self._memories.get(thread):
                self._size += memory.size - self._sizes.get(thread, 0)
                self._sizes[thread] = memory.size

    def forget(self, threads: list[str] | None) -> None:
        """Send these threads' content again with their next run; None means every thread."""
        with self._lock:
            for thread in list(self._memories) if threads is None else threads:
                self._drop(thread)

    def _drop(self, thread: str) -> ThreadMemory | None:
        self._size -= self._sizes.pop(thread, 0)
        return self._memories.pop(thread, None)


active: Session | None = None
