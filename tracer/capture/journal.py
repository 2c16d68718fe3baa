"""The journal of one run: it numbers events, publishes snapshots and contains capture's faults."""

import itertools
import logging
import time
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from tracer.capture import interception, payloads
from tracer.capture.convert import class_name
from tracer.capture.memory import Taken
from tracer.capture.outbox import Address, Entry
from tracer.capture.session import Session
from tracer.recording import wire
from tracer.recording.events import AnyEvent, Failure, RunEnd
from tracer.recording.values import Digest

logger = logging.getLogger("tracer")
_STATE_PREFIXES = ("", "state.", "update.", "write.")


class Journal:
    def __init__(self, session: Session, address: Address, lasting: bool) -> None:
        self.session = session
        self.options = session.options
        self.address = address
        self.memory = session.memory(address.thread, lasting)
        self.withheld = session.withheld
        self.span_ids = itertools.count()
        self.scope_ids = itertools.count()
        self.dropped = 0
        self.ended = False
        self._seq = 0
        self._began = time.perf_counter_ns()
        self._failures: list[tuple[BaseException, Failure]] = []

    def now(self) -> int:
        return (time.perf_counter_ns() - self._began) // 1000

    def publish(self, taken: Taken, keyed: bool = False, state: bool = False) -> Digest:
        """`keyed` says that the fields are named like state keys, with no prefix."""
        if not self.withheld:
            return self.memory.publish(taken, (), state)
        prefixes = _STATE_PREFIXES[0 if keyed else 1 :]
        names = {prefix + key for key in tuple(self.withheld) for prefix in prefixes}
        return self.memory.publish(taken, names, state)

    def snapshot(self, fields: payloads.Fields, keyed: bool = False) -> Digest:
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

    def emit(self, event: AnyEvent, code: tuple[Digest, bytes] | None = None) -> None:
        packed = wire.encode(event)
        entry = Entry(self.address, self._seq, packed, self.memory.publisher.released(), code)
        if entry.blobs:
            interception.keep(entry.blobs)
        if self.session.outbox.put(entry, essential=type(event) is RunEnd):
            self._seq += 1
        else:
            self.dropped += 1
            self.memory.forget()

    def close(self, end: RunEnd) -> None:
        self.emit(end)
        self.ended = True
        self._failures.clear()
        self.memory.touch()


class _Writer(Protocol):
    journal: Journal


W = TypeVar("W", bound=_Writer)
P = ParamSpec("P")


def guarded(method: Callable[Concatenate[W, P], Any]) -> Callable[Concatenate[W, P], None]:
    """Run a method under its thread's lock. A fault in it is counted, and the agent goes on."""

    @wraps(method)
    def safely(self: W, /, *args: P.args, **kwargs: P.kwargs) -> None:
        journal = self.journal
        try:
            with journal.memory.lock:
                if not journal.ended:
                    method(self, *args, **kwargs)
        except Exception as error:
            if not journal.dropped:
                report_fault(error)
            journal.dropped += 1

    return safely


def report_fault(error: Exception) -> None:
    """The error's text may quote a payload, so only the debug level has it."""
    logger.warning("Tracer could not record part of a run (%s).", type(error).__name__)
    logger.debug("The fault in capture was:", exc_info=error)
