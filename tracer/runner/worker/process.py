"""Runs a function in a forked process, which has imported everything and run nothing."""

import fcntl
import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection

Ask = Callable[[bytes], bytes]
"""Sends the parent a message, and waits for its answer."""


class Process:
    """Leaving the `with` block, or dying, kills the process and whatever it started."""

    def __init__(self, work: Callable[[Ask], object]) -> None:
        # Pipes and not a socket pair, since an offline replay cuts every socket.
        self._messages, message_end = Pipe(duplex=False)
        answer_end, self._answers = Pipe(duplex=False)
        lifeline_end, self._lifeline = Pipe(duplex=False)
        self.exit_code: int | None = None
        _flush()
        self._pid = os.fork()
        if self._pid == 0:
            self._close()
            _child(work, message_end, answer_end, lifeline_end)
        for end in (message_end, answer_end, lifeline_end):
            end.close()

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)
        if self.exit_code is None:
            os.kill(self._pid, signal.SIGKILL)
            self._wait(0)
        self._close()

    def receive(self, seconds: float) -> bytes | None:
        """The next message, if one comes in time. Once the process ends, `exit_code` is set."""
        try:
            if self._messages.poll(seconds):
                return self._messages.recv_bytes()
            self._wait(os.WNOHANG)  # Something that it forked may be holding the pipe open.
        except (EOFError, OSError):
            self._wait(0)
        return None

    def answer(self, message: bytes) -> None:
        with suppress(BrokenPipeError):
            self._answers.send_bytes(message)

    def interrupt(self) -> None:
        os.kill(self._pid, signal.SIGINT)

    def _wait(self, options: int) -> None:
        pid, status = os.waitpid(self._pid, options)
        if pid:
            self.exit_code = os.waitstatus_to_exitcode(status)

    def _close(self) -> None:
        for end in (self._messages, self._answers, self._lifeline):
            end.close()


def result_of(function: Callable[[], str]) -> str | None:
    """What a function returns in a process of its own; None if that process ended first."""
    with Process(lambda ask: ask(function().encode())) as process:
        while process.exit_code is None:
            if (message := process.receive(1)) is not None:
                return message.decode()
    return None


def _child(
    work: Callable[[Ask], object], messages: Connection, answers: Connection, lifeline: Connection
) -> None:
    turn = threading.Lock()

    def ask(message: bytes) -> bytes:
        with turn:
            messages.send_bytes(message)
            return answers.recv_bytes()

    code = 1
    try:
        gc.freeze()  # A collection would copy every inherited page that it looks at.
        os.setpgid(0, 0)
        _die_with(lifeline)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        work(ask)
        code = 0
    except Exception as error:
        # Without the message, which may quote a conversation.
        frames = "".join(traceback.format_tb(error.__traceback__))
        print(f"{frames}{type(error).__name__} in a job's process", file=sys.stderr)
    finally:
        _flush()
        os._exit(code)  # Exit handlers and open connections belong to the parent.


def _die_with(lifeline: Connection) -> None:
    """Have Linux kill this process group when the pipe closes, be its parent killed outright."""
    if sys.platform == "linux":
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _flush() -> None:
    with suppress(Exception):
        sys.stdout.flush()
        sys.stderr.flush()
