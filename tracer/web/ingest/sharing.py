"""Gives the embedded web server a second core for as long as large batches overlap."""

import subprocess
import sys
import threading
from multiprocessing.connection import Connection, Pipe

import msgspec

from tracer.recording.wire import Receipt
from tracer.store import ingest
from tracer.store.signals import Changed
from tracer.web.live.wakeups import wake

_COMMAND = [sys.executable, "-P", "-m", "tracer.web.ingest.helper"]
_decode = msgspec.msgpack.Decoder(tuple[Receipt, list[Changed]]).decode


class Helper:
    """A process that is started when it is first wanted, and ends when it has been idle."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._pipe: Connection | None = None
        self._ready = False

    def offer(self, body: bytes) -> Receipt | None:
        """None unless it has stored the batch. It may have begun to, but a repeat is safe."""
        if not self._turn.acquire(blocking=False):
            return None
        try:
            return self._ask(body)
        except (EOFError, OSError):
            self._pipe, self._ready = None, False
            return None
        finally:
            self._turn.release()

    def _ask(self, body: bytes) -> Receipt | None:
        pipe = self._pipe = self._pipe or _start()
        self._ready = self._ready or (pipe.poll() and pipe.recv_bytes() == b"ready")
        if not self._ready:
            return None
        pipe.send_bytes(body)
        receipt, changes = _decode(pipe.recv_bytes())
        if changes:
            wake(changes)
        return receipt


helper: Helper | None = None
"""Set by `tracer serve`. The team deployment has several web processes instead."""
_here = threading.Lock()


def store(body: bytes) -> Receipt:
    if helper is None or len(body) <= ingest.SMALL:
        return ingest.ingest(body)
    if not _here.acquire(blocking=False):
        return helper.offer(body) or ingest.ingest(body)
    try:
        return ingest.ingest(body)
    finally:
        _here.release()


def _start() -> Connection:
    ours, theirs = Pipe()
    with theirs:
        end = theirs.fileno()
        process = subprocess.Popen([*_COMMAND, str(end)], stdin=subprocess.DEVNULL, pass_fds=[end])
    threading.Thread(target=process.wait, name="tracer-helper", daemon=True).start()
    return ours
