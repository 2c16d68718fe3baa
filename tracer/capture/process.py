"""Turns recording on for the process, and sees it through forks and exit."""

import atexit
import os
from functools import cache
from typing import NoReturn
from urllib.parse import urlsplit

from tracer import home
from tracer.capture import session
from tracer.capture.journal import disown_runs
from tracer.capture.sender import PATIENCE_SECONDS, Sender

_real_exit = os._exit


def start(url: str | None, token: str | None, options: session.Options) -> None:
    if server := home.find_server(url, token):
        _check(server)
    if isinstance(options.sample, bool) or not 0 <= options.sample <= 1:
        raise ValueError(f"sample is the share of threads to record, 0 to 1, not {options.sample}.")
    _watch_process()
    earlier = session.active
    sender = _sender()
    if sender is None or not sender.sends_to(url, token):
        flush()
        sender = Sender(url, token)
    session.active = session.Session(sender, options)
    if earlier:
        session.active.withheld = earlier.withheld


def flush(patience: float = PATIENCE_SECONDS) -> bool:
    sender = _sender()
    return sender.flush(patience) if sender else True


def _sender() -> Sender | None:
    outbox = session.active and session.active.outbox
    return outbox if isinstance(outbox, Sender) else None


def _check(server: home.Server) -> None:
    address = urlsplit(server.url)
    if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
        raise ValueError(f"Tracer's address must be like http://host:8000, not {server.url!r}.")
    if not server.token:
        raise ValueError(
            f"Tracer has no token for {server.url}. Pass token= or set TRACER_TOKEN; "
            "`tracer token create NAME --role ingest` makes one."
        )
    if not (server.token.isascii() and server.token.isprintable()):
        raise ValueError("Tracer's token holds a character that no token has.")


@cache
def _watch_process() -> None:
    atexit.register(flush)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_after_fork)


def _after_fork() -> None:
    disown_runs()
    if session.active:
        session.active.start_afresh()
        session.active.outbox.start_afresh()
    os._exit = _flush_and_exit


def _flush_and_exit(status: int) -> NoReturn:
    """Forked processes leave through `os._exit`, which runs no exit handler."""
    try:
        if (sender := _sender()) and sender.started:
            sender.flush()
    finally:
        _real_exit(status)
