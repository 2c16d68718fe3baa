"""Keeps an offline replay offline. It guards against accidents, and is no sandbox."""

import asyncio
import os
import stat
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any, NoReturn

from tracer.capture import sender
from tracer.capture.context import current_middleware, here

_CONNECT, _START = "open a connection", "start a program"
_REFUSED = {
    **dict.fromkeys(("socket.connect", "socket.sendto", "socket.sendmsg"), _CONNECT),
    **dict.fromkeys(("socket.getaddrinfo", "socket.gethostbyname", "tracer.connect"), _CONNECT),
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"), _START),
    **dict.fromkeys(("os.fork", "os.forkpty", "os.spawn"), _START),
}
_DRIVERS = {"psycopg.generators": "connect_start", "psycopg2": "_connect"}
"""These connect from C code, where Python announces nothing."""

backing_off = threading.Event()
"""Set once a recorded error has been served: a hook that sleeps now is waiting for nobody."""


class Guard:
    def __init__(self, let_out: Collection[str], refuse: Callable[[str, str], NoReturn]) -> None:
        """`refuse` gets the middleware's name, if it is known, and what was tried."""
        self._let_out = let_out
        self._refuse = refuse
        self._armed = False
        self._watched: set[str] = set()
        self._senders: set[int] = set()
        """The inodes of the sockets that deliver the recording."""
        sys.addaudithook(self._audit)

    @contextmanager
    def armed(self) -> Iterator[None]:
        """Importing and building may connect, but what they leave open is cut here."""
        self._cut()
        self._watch_drivers()
        self._armed = True
        try:
            yield
        finally:
            self._armed = False

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _REFUSED:
            return
        if threading.current_thread().name == sender.THREAD_NAME:
            if event == "socket.connect":
                self._senders.add(os.fstat(arguments[0].fileno()).st_ino)
        elif self._armed and (middleware := current_middleware() or "") not in self._let_out:
            self._refuse(middleware, _REFUSED[event])

    def _watch_drivers(self) -> None:
        for module in _DRIVERS.keys() & sys.modules.keys() - self._watched:
            names = vars(sys.modules[module])
            names[_DRIVERS[module]] = _announced(names[_DRIVERS[module]])
            self._watched.add(module)

    def _cut(self) -> None:
        """Closing them would free their numbers for files that their owners would then write to."""
        with Path(os.devnull).open("r+b") as nothing:
            for descriptor in [int(entry.name) for entry in Path("/dev/fd").iterdir()]:
                with suppress(OSError):
                    status = os.fstat(descriptor)
                    foreign = descriptor > 2 and status.st_ino not in self._senders
                    if foreign and stat.S_ISSOCK(status.st_mode):
                        os.dup2(nothing.fileno(), descriptor)


def _announced(connect: Callable[..., Any]) -> Callable[..., Any]:
    def announcing(*args: Any, **kwargs: Any) -> Any:
        sys.audit("tracer.connect")
        return connect(*args, **kwargs)

    return announcing


def shorten_back_off() -> None:
    """Call before the operator's code is imported, which may do `from time import sleep`."""
    sleep, sleep_async = time.sleep, asyncio.sleep

    @wraps(sleep)
    def short(seconds: float) -> None:
        sleep(0 if _skips() else seconds)

    @wraps(sleep_async)
    async def short_async(delay: float, result: Any = None) -> Any:
        return await sleep_async(0 if _skips() else delay, result)

    vars(time)["sleep"], vars(asyncio)["sleep"] = short, short_async


def _skips() -> bool:
    return backing_off.is_set() and here() is not None
