"""What a worker does beside its jobs: say that it lives, sweep the queue, empty the spool.

These are threads and not tasks, so that they go on while every process of the pool is busy.
"""

import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from tracer import limits
from tracer.capture.sender import Sender
from tracer.runner import catalog, queue
from tracer.runner.models import Worker
from tracer.store.access import tokens

_RELOAD_SECONDS = 5
"""Within this time `tracer serve` notices an edit and replaces the worker."""

logger = logging.getLogger(__name__)


class Presence:
    def __init__(self) -> None:
        self.name = f"{socket.gethostname()[:200]}-{secrets.token_hex(4)}"
        self.offered = catalog.Catalog()
        self.files: list[Path] = []
        """The operator's code, as far as it is loaded."""
        self.bulk_slots = 1
        self._started = time.time()
        self._row = Worker.objects.filter(name=self.name)
        self._stopping = threading.Event()
        self._connected = threading.Lock()
        self._beaten = self._steady_since = 0.0

    def begin(self) -> None:
        # The pool forks to replace a process, and an open SQLite connection must not be forked.
        hold, release = self._connected.acquire, self._connected.release
        os.register_at_fork(before=hold, after_in_parent=release, after_in_child=release)
        spool = Sender(settings.TRACER_URL, tokens.worker_token())
        for routine in (self._beat, spool.deliver_spool):
            threading.Thread(target=self._repeat, args=[routine], daemon=True).start()

    def end(self) -> None:
        self._stopping.set()

    def takes_jobs(self) -> bool:
        """Not once it is stopping, nor just after an edit: a successor will have the new code."""
        lately = max(self._started, time.time() - _RELOAD_SECONDS)
        for file in self.files:
            with suppress(OSError):
                if lately < file.stat().st_mtime <= time.time():
                    return False
        return not self._row.filter(retired=True).exists()

    def _repeat(self, routine: Callable[[], object]) -> None:
        """Until the worker stops, and once more then."""
        last = False
        while not last:
            last = self._stopping.is_set()
            try:
                routine()
            except Exception as error:
                logger.warning("A routine of the worker failed, and will be repeated: %s", error)
            self._stopping.wait(limits.HEARTBEAT_SECONDS)

    def _beat(self) -> None:
        with self._connected:
            try:
                if not self._row.update(heartbeat=timezone.now(), retired=self._stopping.is_set()):
                    catalog.publish(self.name, self.offered)
                queue.sweep(give_up=self._steady())
            finally:
                connection.close()

    def _steady(self) -> bool:
        """After an outage or a suspend every job looks silent, so they get time to speak first."""
        now = time.time()
        if now - self._beaten > limits.SILENT_WORKER_SECONDS / 2:
            self._steady_since = now
        self._beaten = now
        return now - self._steady_since >= 2 * limits.HEARTBEAT_SECONDS
