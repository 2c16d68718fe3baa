"""Claims the data folder and the port, or says who has them."""

import contextlib
import errno
import fcntl
import socket
import time
from collections.abc import Iterator
from pathlib import Path

from tracer import home
from tracer.errors import ConflictError, RefusalError

EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
"""Addresses that stand for every interface, each with the loopback address that reaches it."""

# The children of a server that was just killed hold its port for a moment longer.
_PORT_PATIENCE_SECONDS = 1.0


@contextlib.contextmanager
def data_folder(folder: Path) -> Iterator[None]:
    """Hold a lock that the system releases however this process ends."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / "lock").open("w")
    except OSError as error:
        raise RefusalError(
            f"Cannot use the data folder {folder}: {error.strerror}. "
            "Set TRACER_DATA to a folder that you can write to."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            other = home.local_server()
            raise ConflictError(
                f"Tracer is already running on the data folder {folder}"
                f"{f', at {other.url}' if other else ''}. "
                "Stop it, or set TRACER_DATA to another folder."
            ) from None
        yield


def port(host: str, number: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    deadline = time.monotonic() + _PORT_PATIENCE_SECONDS
    while True:
        try:
            return socket.create_server((host, number), family=family, backlog=2048)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise RefusalError(f"Cannot listen on {host}:{number}: {error.strerror}.") from None
            if time.monotonic() > deadline:
                raise ConflictError(
                    f"Port {number} is already in use. Stop what uses it, or choose another "
                    "with `tracer serve --port N` or `make run PORT=N`."
                ) from None
        time.sleep(0.1)


def url_of(listener: socket.socket) -> str:
    host, number = listener.getsockname()[:2]
    host = EVERY_ADDRESS.get(host, host)
    return f"http://[{host}]:{number}" if ":" in host else f"http://{host}:{number}"
