"""Lets callers that arrive together share one piece of work, as a database shares a commit."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Gathering(Generic[T, R]):
    """Whoever gets the turn does the work for all who are waiting. Nobody waits for company.

    `work` gives one result an item, and must change nothing when it raises.
    """

    def __init__(self, work: Callable[[list[T]], list[R]]) -> None:
        self._work = work
        self._waiting: list[tuple[T, Future[R]]] = []
        self._turn = threading.Condition()
        self._busy = False

    def submit(self, item: T) -> R:
        result: Future[R] = Future()
        with self._turn:
            self._waiting.append((item, result))
            self._turn.wait_for(lambda: result.done() or not self._busy)
            if result.done():
                return result.result()
            group, self._waiting, self._busy = self._waiting, [], True
        try:
            self._settle(group)
        finally:
            with self._turn:
                for _, each in group:
                    each.cancel()  # Only those that an interruption left without a result.
                self._busy = False
                self._turn.notify_all()
        return result.result()

    def _settle(self, group: list[tuple[T, Future[R]]]) -> None:
        try:
            results = self._work([item for item, _ in group])
        except Exception as error:
            if len(group) == 1:
                group[0][1].set_exception(error)
            else:
                for one in group:  # One item's fault is not the others'.
                    self._settle([one])
        else:
            for (_, future), result in zip(group, results, strict=True):
                future.set_result(result)
