"""A run's life outside its events: queued, found, and settled by the runner or by silence."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from tracer import limits
from tracer.errors import NotFoundError
from tracer.store import threads
from tracer.store.models import Run, Status, Thread, storable
from tracer.store.revision import revise
from tracer.store.sealing import seal_text
from tracer.store.signals import announce


def get(id_: str) -> Run:
    """The run with this id, or the only one whose id starts with it."""
    return threads.by_prefix(Run.objects.select_related("thread"), id_)


@transaction.atomic
def queue(thread: Thread, *, text: str = "", author: str = "", stack_name: str = "") -> Run:
    locked = threads.lock([thread.id]).get(thread.id)
    if locked is None:
        raise NotFoundError(f"Thread {thread.id} has been erased.")
    run = threads.next_run(locked)
    run.prompt = seal_text(locked, text)
    run.author, run.stack_name = storable(author), storable(stack_name)
    run.save(force_insert=True)
    thread.length, thread.updated = locked.length, run.updated
    thread.save(update_fields=["length", "updated"])
    announce(run)
    return run


@transaction.atomic
def settle(run_id: str, status: str, reason: str = "", middleware: str = "") -> bool:
    """Give the runner's verdict, and say whether it took effect.

    `running` only starts a queued run. Any other is final: it outranks what the run's events
    say, before or after, and the first one stands.
    """
    run = threads.lock_run(run_id)
    if run is None or run.settled:
        return False
    if status == Status.RUNNING:
        if run.status != Status.QUEUED:
            return False
        run.status, run.updated = status, timezone.now()
        run.save(update_fields=["status", "updated"])
        announce(run)
        return True
    run.settled = True
    _stop(run, Status(status), reason, middleware)
    return True


def abandon_silent() -> int:
    """Give up on outside runs that have long sent nothing. Their next event revives them."""
    seconds = limits.SILENT_PROGRAM_SECONDS
    since = timezone.now() - timedelta(seconds=seconds)
    silent = Run.objects.filter(status=Status.RUNNING, updated__lt=since, thread__outside=True)
    reason = f"Its program has sent nothing for {seconds // 60} minutes."
    count = 0
    for run_id in list(silent.values_list("id", flat=True)):
        with transaction.atomic():
            run = threads.lock_run(run_id)
            if run and run.active and run.updated < since:
                _stop(run, Status.ABANDONED, reason)
                count += 1
    return count


def _stop(run: Run, status: Status, reason: str, middleware: str = "") -> None:
    run.status, run.updated = status, timezone.now()
    run.stop_reason = seal_text(run.thread, reason)
    run.stop_middleware = storable(middleware)
    revise(run)
