"""Forwards each finished run to the OTLP collector, at least once, apart from any request.

What is still to send is in the database, so a restart or an absent collector loses nothing.
"""

import logging
import threading
import time
from datetime import timedelta
from typing import Any

from django.core.signals import request_started
from django.db import close_old_connections, transaction
from django.utils import timezone

from tracer.store import door, threads
from tracer.store.signals import Changed
from tracer.web.outbound.models import Delivery
from tracer.web.outbound.traces import DestinationError, trace

logger = logging.getLogger(__name__)

_CLAIM = timedelta(minutes=5)
"""After this long, a delivery that a dead process had claimed is tried again."""
_LONGEST_WAIT_SECONDS = 300
_since = timezone.now()
"""A note or a new mask changes an older run too, which is no reason to send it."""


def enqueue(changes: list[Changed], **_: Any) -> None:
    """Replays are left out, as they are of Tracer's own statistics."""
    for run_id in (each.run for each in changes if each.ended):
        with transaction.atomic():
            run = threads.lock_run(run_id)
            if run and not run.replay and (run.ended or run.settled) and run.updated >= _since:
                Delivery.objects.get_or_create(run=run, defaults={"due": timezone.now()})


def start(**_: Any) -> None:
    if request_started.disconnect(start):
        threading.Thread(target=_forever, name="tracer-otlp", daemon=True).start()


def deliver_next() -> bool:
    """Send the run that has been due longest. False when there is nothing to do for now."""
    from tracer.web.outbound import otlp  # Only a process that sends needs protobuf loaded.

    now = timezone.now()
    due = (
        Delivery.objects.filter(due__lte=now).select_related("run__thread").order_by("due").first()
    )
    if due is None:
        return False
    row = Delivery.objects.filter(pk=due.pk)
    if not row.filter(due=due.due).update(due=now + _CLAIM, attempts=due.attempts + 1):
        return True
    shown = door.open_thread(due.run.thread)
    try:
        otlp.send(trace(shown, shown.runs.index(due.run)))
    except otlp.RejectedError as error:
        logger.error("Run %s is not forwarded. %s", due.pk, error)
    except DestinationError as error:
        logger.warning("Run %s will be forwarded later. %s", due.pk, error)
        wait = min(2 ** min(due.attempts, 10), _LONGEST_WAIT_SECONDS)
        row.update(due=now + timedelta(seconds=wait))
        return False
    row.update(due=None)
    return True


def _forever() -> None:
    while True:
        try:
            while deliver_next():
                pass
        except Exception:
            logger.exception("Forwarding to the OTLP collector failed")
        finally:
            close_old_connections()
        time.sleep(1)
