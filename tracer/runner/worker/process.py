"""Runs a function in a forked process, which has imported everything and run nothing."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from celery.platforms import set_pdeathsig  # type: ignore[attr-defined]

Ask = Callable[[bytes], bytes]
"""Sends the parent a message, and waits for its answer."""


class Process:
    """Leaving the `with` block kills the process and whatever it started."""

    def __init__(self, work: Callable[[Ask], None]) -> None:
        # Pipes and not a socket pair, since an offline replay cuts every socket.
        self._messages, message_end = Pipe(duplex=False)
        answer_end, self._answers = Pipe(duplex=False)
        self.exit_code: int | None = None
        _flush()
        self._pid = os.fork()
        if self._pid == 0:
            self._close()
            _child(work, message_end, answer_end)
        message_end.close()
        answer_end.close()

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
        self._messages.close()
        self._answers.close()


def _child(work: Callable[[Ask], None], messages: Connection, answers: Connection) -> None:
    turn = threading.Lock()

    def ask(message: bytes) -> bytes:
        with turn:
            messages.send_bytes(message)
            return answers.recv_bytes()

    code = 1
    try:
        os.setpgid(0, 0)
        set_pdeathsig("SIGKILL")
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


def _flush() -> None:
    with suppress(Exception):
        sys.stdout.flush()
        sys.stderr.flush()
