"""Delivers the outbox from a background thread, by way of the spool when it has to.

A batch may be posted more than once. Ingest stores it once.
"""

import logging
import multiprocessing
import os
import threading
import time
from contextlib import suppress

from tracer import home
from tracer.capture.courier import Courier, RefusedError, UnavailableError
from tracer.capture.outbox import Outbox, Parcel
from tracer.capture.spool import Spool

logger = logging.getLogger("tracer")

THREAD_NAME = "tracer-sender"
_LINGER_SECONDS = 0.008
_PACE_SECONDS, _UNWATCHED_PACE_SECONDS = 0.04, 0.25
"""Requests start this far apart, so that a busy agent makes few."""
_RETRY_SECONDS = 1.0
_IDLE_SECONDS = 5.0
"""How often an idle sender looks for batches that other processes left, and how old they are."""
PATIENCE_SECONDS = 5.0


class Sender(Outbox):
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self._given = (url, token)
        self._folder = home.data_folder()
        server, local = home.find_server(url, token), home.local_server()
        self._server = server
        remote = server and not (local and local.url == server.url)
        self._spool = Spool(server.url if server and remote else "local")
        super().__init__()

    def start_afresh(self) -> None:
        """Also after a fork: what is queued, and the connection, stay the parent's."""
        super().start_afresh()
        self._courier = Courier(*self._given)
        self._work, self._hurry = threading.Event(), threading.Event()
        self._progress = threading.Condition()
        self._thread: threading.Thread | None = None
        self._asked = self._done = 0
        self._in_flight: Parcel | None = None
        self._backlog = True
        self._down = False
        self._pace = _PACE_SECONDS

    @property
    def started(self) -> bool:
        return self._thread is not None

    def sends_to(self, url: str | None, token: str | None) -> bool:
        return (self._server, self._folder) == (home.find_server(url, token), home.data_folder())

    def run_ended(self) -> None:
        # A pool ends its processes by a signal, as soon as it has their results.
        if multiprocessing.current_process().daemon:
            self._spool_all()

    def wake(self) -> None:
        super().wake()
        if self._thread is None:
            self._start()
        self._work.set()

    def _start(self) -> None:
        with self._progress:
            if self._thread is None:
                thread = threading.Thread(target=self._run, name=THREAD_NAME, daemon=True)
                with suppress(RuntimeError):  # The interpreter is shutting down: flush will spool.
                    thread.start()
                    self._thread = thread

    def flush(self, patience: float = PATIENCE_SECONDS) -> bool:
        """Wait while the server keeps answering, then spool the rest. True if all is delivered."""
        with self._progress:
            self._asked = asked = self._asked + 1
            self._hurry.set()
            self.wake()
            while self._done < asked:
                if self._thread is None or not self._progress.wait(patience):
                    self._spool_all()
                    return False
        return not self._backlog

    def deliver_spool(self) -> None:
        """Post what any process has spooled, from the calling thread. Cheap when there is none."""
        with suppress(UnavailableError):
            self._deliver_spool(everyones=True)

    def _run(self) -> None:
        began = 0.0
        while True:
            idle = not self._work.wait(_RETRY_SECONDS if self._down else _IDLE_SECONDS)
            gather = max(_LINGER_SECONDS, began + self._pace - time.monotonic())
            self._hurry.wait(_RETRY_SECONDS if self._down else gather)
            began = time.monotonic()
            with self._progress:
                self._work.clear()
                self._hurry.clear()
                asked = self._asked
            try:
                self._round(flushing=asked > self._done, idle=idle)
            except Exception:
                logger.exception("Tracer's sender failed, and will try again.")
            with self._progress:
                self._done = asked
                self._progress.notify_all()

    def _round(self, flushing: bool, idle: bool) -> None:
        try:
            if self._backlog or flushing or idle:
                self._deliver_spool(everyones=flushing)
            while parcel := self._next():
                more = self.has_packed
                self._post(parcel)
                self._in_flight = None
                if not more:  # What came meanwhile gathers for the next round.
                    break
            self._down = False
        except UnavailableError as error:
            self._spool.recount()
            self._spool_all()
            if not self._down:
                logger.warning("Tracer: %s. Recordings wait in %s.", error, self._spool.folder)
            self._down = True

    def _next(self) -> Parcel | None:
        with self._progress:
            self._in_flight = self.take()
            return self._in_flight

    def _deliver_spool(self, everyones: bool) -> None:
        self._backlog = False
        old = time.time_ns() - _IDLE_SECONDS * 1e9
        for waiting in self._spool.waiting():
            if everyones or waiting.process == os.getpid() or waiting.written_ns < old:
                try:
                    body = self._spool.read(waiting)
                except FileNotFoundError:
                    continue
                if body is None:
                    self._lose(waiting.events, f"{waiting.path} is damaged")
                else:
                    self._post(Parcel(body, waiting.events))
                self._spool.remove(waiting)

    def _post(self, parcel: Parcel) -> None:
        try:
            receipt = self._courier.post(parcel.body)
            self.forget(receipt.forget)
            self._pace = _PACE_SECONDS if receipt.watched else _UNWATCHED_PACE_SECONDS
        except RefusedError as error:
            self._lose(parcel.events, str(error))
        with self._progress:
            self._progress.notify_all()

    def _spool_all(self) -> None:
        with self._progress:
            parcel, self._in_flight, self._backlog = self._in_flight, None, True
            while parcel := parcel or self.take():
                if not self._spool.add(parcel):
                    self._lose(parcel.events, f"{self._spool.folder} is full or cannot be written")
                parcel = None

    def _lose(self, events: int, why: str) -> None:
        logger.warning("Tracer dropped %d events: %s.", events, why)
        self.lost(events)
