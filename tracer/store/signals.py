"""Tells the layers above that a run changed, once the change can be read."""

from django.db import transaction
from django.dispatch import Signal

from tracer.store.models import Run

run_changed = Signal()
"""Sent with `thread_id`, `run_id` and `ended`. A receiver's fault is logged, not raised."""


def announce(run: Run) -> None:
    facts = {"thread_id": run.thread_id, "run_id": run.id, "ended": not run.active}
    transaction.on_commit(lambda: run_changed.send_robust(Run, **facts))
