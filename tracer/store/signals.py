"""Tells the layers above that runs changed, once the change can be read."""

from typing import NamedTuple

from django.db import transaction
from django.dispatch import Signal

from tracer.store.models import Run

runs_changed = Signal()
"""Sent with `changes`, a list of `Changed`. A receiver's fault is logged, not raised."""


class Changed(NamedTuple):
    thread: str
    run: str
    ended: bool


def announce(*runs: Run) -> None:
    if changes := [Changed(run.thread_id, run.id, not run.active) for run in runs]:
        transaction.on_commit(lambda: runs_changed.send_robust(Run, changes=changes))
