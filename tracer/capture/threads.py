"""Carries the current place into plain threads, which start with an empty context."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Any

from tracer.capture import context


def install() -> None:
    start = threading.Thread.start
    submit: Callable[..., Any] = ThreadPoolExecutor.submit

    @wraps(start)
    def start_here(thread: threading.Thread) -> None:
        if place := context.current.get():
            vars(thread)["run"] = _at(place, thread.run)
        start(thread)

    @wraps(submit)
    def submit_here(pool: ThreadPoolExecutor, work: Any, /, *args: Any, **kwargs: Any) -> Any:
        place = context.current.get()
        if place is None:
            return submit(pool, work, *args, **kwargs)
        token = context.current.set(None)  # A thread that the pool starts now will serve others.
        try:
            return submit(pool, _at(place, work), *args, **kwargs)
        finally:
            context.current.reset(token)

    threading.Thread.start = start_here  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = submit_here  # type: ignore[method-assign, assignment]


def _at(place: context.Place, work: Callable[..., Any]) -> Callable[..., Any]:
    def run(*args: Any, **kwargs: Any) -> Any:
        token = context.current.set(place)
        try:
            return work(*args, **kwargs)
        finally:
            context.current.reset(token)

    return run
