"""Waits for work that the server has queued."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tracer.cli.client import Client, CommandError, Exit

_OUTAGE_SECONDS = 30
"""Long enough for a server to be restarted."""


def poll(ask: Callable[[], Any], timeout: float | None = None) -> Iterator[Any]:
    """Ask again and again: often at first, then twice a second."""
    began = answered = time.monotonic()
    while True:
        try:
            reply = ask()
        except CommandError as error:
            if error.exit_code != Exit.UNAVAILABLE or time.monotonic() > answered + _OUTAGE_SECONDS:
                raise
        else:
            yield reply
            answered = time.monotonic()
        waited = time.monotonic() - began
        if timeout is not None and waited >= timeout:
            raise TimeoutError
        time.sleep(min(max(waited / 20, 0.025), 0.5))


@contextmanager
def leaving(advice: str) -> Iterator[None]:
    """Say what became of the work when someone stops waiting for it."""
    try:
        yield
    except KeyboardInterrupt:
        raise CommandError(f"Stopped waiting. {advice}", Exit.INTERRUPTED) from None
    except TimeoutError:
        raise CommandError(f"Timed out. {advice}", Exit.UNAVAILABLE) from None


def finished_thread(api: Client, thread: str, timeout: float | None, *, changes: bool) -> Any:
    with leaving(f"The thread goes on: `tracer tail {thread}` or `tracer cancel {thread}`."):
        for progress in poll(lambda: api.get("threads", thread, "progress"), timeout):
            if not progress["busy"]:
                break
    return api.get("threads", thread, changes=changes)
