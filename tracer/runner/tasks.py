"""The Celery tasks, and a worker's life from start to shutdown."""

import json
import logging
import os
import secrets
import socket
import threading
import time
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from celery import signals
from django.conf import settings
from django.db import connection
from django.utils import timezone

from tracer import limits
from tracer.capture.sender import Sender
from tracer.runner import catalog, queue
from tracer.runner.celery import TIDY_TASK, WORK_TASK, app
from tracer.runner.models import Worker
from tracer.store import erasure, runs
from tracer.store.access import tokens
from tracer.store.signals import run_changed

_TASK_SECONDS = 2
"""After this a task takes no further job, so that other tasks and a shutdown get their turn."""

logger = logging.getLogger(__name__)


@dataclass
class _ThisWorker:
    name: str = ""
    bulk_slots: int = 1
    offered: catalog.Catalog = field(default_factory=catalog.Catalog)
    stopping: threading.Event = field(default_factory=threading.Event)


_this = _ThisWorker()


@app.task(name=WORK_TASK)
def work() -> None:
    """The message names no job: whichever is most urgent is taken."""
    from tracer.runner.worker.supervising import supervise

    until = time.monotonic() + _TASK_SECONDS
    while time.monotonic() < until:
        if Worker.objects.filter(name=_this.name, retired=True).exists():
            break
        if (job := queue.claim(_this.name, _this.bulk_slots)) is None:
            return
        if queue.ready(_this.name, _this.bulk_slots).exists():
            queue.wake()
        supervise(job)
    else:
        queue.wake()


@app.task(name=TIDY_TASK)
def tidy() -> None:
    runs.abandon_silent()
    erasure.expire()


@signals.worker_init.connect
def _start(sender: Any, **_: Any) -> None:
    from tracer.runner.worker import starting, supervising  # noqa: F401

    _this.name = f"{socket.gethostname()[:200]}-{secrets.token_hex(4)}"
    # One process is kept from bulk work, for the runs that a person is waiting for.
    _this.bulk_slots = max(1, (sender.concurrency or os.cpu_count() or 1) - 1)
    _this.offered = starting.start(settings.TRACER_AGENTS)
    for error in _this.offered.errors:
        logger.warning("Could not load %s. %s", error.source, error.message)
    run_changed.connect(_tell_pages)
    queue.job_finished.connect(_tell_pages)


@signals.worker_ready.connect
def _ready(**_: Any) -> None:
    """These are threads and not tasks, so that they go on while every process is busy."""
    threading.Thread(target=_pulse, name="tracer-pulse", daemon=True).start()
    spool = Sender(settings.TRACER_URL, tokens.worker_token())
    threading.Thread(target=_repeat, args=[spool.deliver_spool], daemon=True).start()


@signals.worker_shutting_down.connect
def _stop(**_: Any) -> None:
    _this.stopping.set()


def _pulse() -> None:
    _repeat(_beat)
    _surviving(lambda: Worker.objects.filter(name=_this.name).update(retired=True))


def _repeat(action: Callable[[], object]) -> None:
    while not _this.stopping.is_set():
        _surviving(action)
        _this.stopping.wait(limits.HEARTBEAT_SECONDS)


def _beat() -> None:
    if not Worker.objects.filter(name=_this.name).update(heartbeat=timezone.now()):
        catalog.publish(_this.name, _this.offered)
    queue.sweep()


def _surviving(action: Callable[[], object]) -> None:
    try:
        action()
    except Exception as error:
        logger.warning("A routine of the worker failed, and will be tried again: %s", error)
    finally:
        connection.close()


def _tell_pages(thread_id: str, run_id: str, ended: bool = True, **_: Any) -> None:
    """Open pages listen to the web process, which saw nothing of this change."""
    if not ended:
        return
    request = urllib.request.Request(
        f"{settings.TRACER_URL}/api/v1/wake",
        json.dumps({"thread": thread_id, "run": run_id}).encode(),
        {"Authorization": f"Bearer {tokens.worker_token()}", "Content-Type": "application/json"},
    )
    with suppress(OSError):
        _direct.open(request, timeout=2).close()


_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
