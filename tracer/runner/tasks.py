"""The Celery tasks, and the signals that start and stop a worker."""

import json
import logging
import os
import time
import urllib.request
from contextlib import suppress
from typing import Any

from celery import signals
from django.conf import settings

from tracer.runner import queue, vetting
from tracer.runner.celery import TIDY_TASK, VET_TASK, WORK_TASK, app
from tracer.runner.presence import Presence
from tracer.store import erasure, runs
from tracer.store.access import tokens
from tracer.store.signals import Changed, runs_changed

_TASK_SECONDS = 2
"""After this a task takes no further job, so that other tasks get their turn."""

logger = logging.getLogger(__name__)
_this = Presence()
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@app.task(name=WORK_TASK)
def work() -> None:
    """The message names no job: whichever is most urgent is taken."""
    from tracer.runner.worker.supervising import supervise

    until = time.monotonic() + _TASK_SECONDS
    while _this.takes_jobs() and (job := queue.claim(_this.name, _this.bulk_slots)):
        if queue.ready(_this.name, _this.bulk_slots).exists():
            queue.wake()
        supervise(job)
        if time.monotonic() > until:
            queue.wake()
            return


@app.task(name=VET_TASK)
def vet(row_id: int) -> None:
    from tracer.runner.worker.supervising import refusal_of

    vetting.answer(row_id, refusal_of)


@app.task(name=TIDY_TASK)
def tidy() -> None:
    runs.abandon_silent()
    erasure.expire()
    vetting.expire()


@signals.worker_init.connect
def _start(sender: Any, **_: Any) -> None:
    """The scheduler imports this module too, so LangChain is imported only here."""
    try:
        from tracer.runner.worker import starting

        _this.offered, _this.files = starting.start(settings.TRACER_AGENTS)
    except Exception as error:  # Celery would log it and carry on, with nothing to offer.
        logger.exception("The worker cannot start.")
        raise SystemExit(1) from error
    # One process is kept from bulk work, for the runs that a person is waiting for.
    _this.bulk_slots = max(1, (sender.concurrency or os.cpu_count() or 1) - 1)
    for problem in _this.offered.errors:
        logger.warning("Could not load %s. %s", problem.source, problem.message)
    runs_changed.connect(_tell_of_ends)
    queue.job_finished.connect(_tell_pages)


@signals.worker_ready.connect
def _ready(**_: Any) -> None:
    _this.begin()


@signals.worker_shutting_down.connect
def _stop(**_: Any) -> None:
    _this.end()


def _tell_of_ends(changes: list[Changed], **_: Any) -> None:
    for each in changes:
        if each.ended:
            _tell_pages(each.thread, each.run)


def _tell_pages(thread_id: str, run_id: str, **_: Any) -> None:
    """Open pages listen to the web process, which saw nothing of this change."""
    request = urllib.request.Request(
        f"{settings.TRACER_URL}/api/v1/wake",
        json.dumps({"thread": thread_id, "run": run_id}).encode(),
        {"Authorization": f"Bearer {tokens.worker_token()}", "Content-Type": "application/json"},
    )
    with suppress(OSError):
        _direct.open(request, timeout=2).close()
