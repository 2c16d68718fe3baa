"""The journal of one run: it queues events, applies what is withheld, and contains faults."""

import itertools
import time
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Protocol, TypeVar, TypeVarTuple
from weakref import WeakSet

from tracer import limits
from tracer.capture import context, payloads
from tracer.capture.convert import class_name
from tracer.capture.feed import Address, Feed
from tracer.capture.session import Session
from tracer.capture.versions import Taken, differing
from tracer.recording.events import AnyEvent, Failure, RunEnd
from tracer.recording.values import WITHHELD

Later = Any
"""Stands in an event's field, and becomes its value when the `Feed` packs the event."""
_STATE_PREFIXES = ("", "state.", "update.", "write.")
_UNPACKED_EVENTS, _UNPACKED_BYTES = 300, 4 * limits.MIB
"""The queue bounds only what is packed, and more waiting objects would wake the collector."""
_journals: "WeakSet[Journal]" = WeakSet()


class Journal:
    def __init__(self, session: Session, address: Address, lasting: bool) -> None:
        self.outbox = session.outbox
        self.options = session.options
        self.withheld = session.withheld
        self.memory = session.memory(address.thread, lasting)
        self.feed = Feed(address, self.memory.publisher)
        self.span_ids = itertools.count()
        self.scope_ids = itertools.count()
        self.ended = False
        self._session = session
        self._counted = self.memory.size
        self._behind = False
        self._began = time.perf_counter_ns()
        self._failures: list[tuple[BaseException, Failure]] = []
        _journals.add(self)

    def now(self) -> int:
        return (time.perf_counter_ns() - self._began) // 1000

    def publish(self, taken: Taken, keyed: bool = False) -> Later:
        """A snapshot's digest. `keyed` says that its fields are named like state keys."""
        if not self.withheld:
            return taken
        prefixes = _STATE_PREFIXES[0 if keyed else 1 :]
        names = {prefix + key for key in tuple(self.withheld) for prefix in prefixes}
        stand_ins = self.memory.take({name: WITHHELD for name in taken.fields if name in names})
        return taken.but_with(stand_ins.fields)

    def snapshot(self, fields: payloads.Fields, keyed: bool = False) -> Later:
        return self.publish(self.memory.take(fields), keyed)

    def failure(self, error: BaseException, hidden: bool) -> Failure:
        """An error is recorded as the innermost span saw it, under that span's policy."""
        for seen, failure in self._failures:
            if seen is error:
                return failure
        detail = None if hidden else self.snapshot(payloads.failure(error))
        failure = Failure(class_name(type(error)), detail)
        self._failures = [(error, failure), *self._failures[:15]]
        return failure

    def emit(self, event: AnyEvent) -> None:
        self.outbox.unpacked.append((self.feed, event))

    def hand_on(self) -> None:
        """Never under the thread's lock: the sender needs it when it collects an abandoned run."""
        outbox = self.outbox
        if outbox.asleep:
            outbox.wake()
        if self._behind:
            self._behind, began = False, self.now()
            outbox.pack()
            if (place := context.current.get()) and place.span and not place.attempt:
                place.span.overhead += self.now() - began

    def catch_up(self) -> None:
        """Have `hand_on` pack if the sender is behind. Ask where no span's clock will count it."""
        outbox, size = self.outbox, self.memory.size
        outbox.unpacked_bytes += size - self._counted
        self._counted = size
        if len(outbox.unpacked) > _UNPACKED_EVENTS or outbox.unpacked_bytes > _UNPACKED_BYTES:
            self._behind = True

    def close(self, end: RunEnd) -> None:
        self.emit(end)
        self.catch_up()
        self.ended = True
        self._failures.clear()
        self.memory.let_go()
        self._session.weigh(self.feed.address.thread)


def disown_runs() -> None:
    """In a forked child, whose events would take the numbers of the parent's."""
    context.assignment.set(None)
    for journal in _journals:
        journal.ended = True


def changes(before: Taken, after: Taken) -> Later:
    """The names of the fields that differ."""
    return () if before is after else partial(differing, before, after)


class _Writer(Protocol):
    journal: Journal


W = TypeVar("W", bound=_Writer)
Arguments = TypeVarTuple("Arguments")


def guarded(method: Callable[[W, *Arguments], Any]) -> Callable[[W, *Arguments], None]:
    """Run a method under its thread's lock. A fault in it is counted, and the agent goes on."""

    @wraps(method)
    def safely(self: W, /, *args: *Arguments) -> None:
        journal = self.journal
        try:
            with journal.memory.lock:
                if journal.ended:
                    return
                try:
                    method(self, *args)
                except Exception as error:  # It may have queued an event all the same.
                    journal.feed.failed(error)
            journal.hand_on()
        except Exception as error:
            journal.feed.failed(error)

    return safely
