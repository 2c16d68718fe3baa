"""Has a worker build a registered middleware, whose own code may refuse its arguments.

The web process runs none of that code. It leaves a row for a worker, and waits a moment.
"""

import datetime as dt
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from django.db import connection
from django.utils import timezone
from kombu.exceptions import OperationalError
from msgspec import Struct

from tracer.runner import catalog, orders, sealed
from tracer.runner.celery import VET_TASK, app
from tracer.runner.checking import Problems
from tracer.runner.models import Vetting
from tracer.runner.orders import Entry
from tracer.store import sealing

_LOOK_SECONDS = 0.02
_PATIENCE_SECONDS = 3
_MEMORY_SECONDS = 60


class Question(Struct, frozen=True):
    agent: str
    entry: Entry


def problems(agent: str, entry: Entry) -> Problems:
    """Without an answer in time there are none, and the run itself reports a refusal."""
    if connection.in_atomic_block or not catalog.worker_ready():  # No worker would see the row.
        return {}
    period = time.monotonic() // _MEMORY_SECONDS
    problem = _asked(orders.dump(Question(agent, entry)), catalog.edition(), period)
    named = [name for name in entry.arguments if re.search(rf"\b{re.escape(name)}\b", problem)]
    suspects = named or list(entry.arguments)
    return {suspects[0] if len(suspects) == 1 else "": problem} if problem else {}


def answer(row_id: int, build: Callable[[Question], str]) -> None:
    """`build` returns what was wrong, or nothing."""
    rows = Vetting.objects.filter(pk=row_id)
    if row := rows.first():
        problem = build(sealed.load(None, row.question, Question))
        rows.update(problem=sealing.seal(None, problem.encode()))


def expire() -> None:
    """Delete what a web process left when it died."""
    Vetting.objects.filter(created__lt=timezone.now() - dt.timedelta(minutes=1)).delete()


@lru_cache(maxsize=256)
def _asked(question: str, edition: object, period: float) -> str:
    """Silence is remembered too, or a check would wait for busy workers once for each thread."""
    row = Vetting.objects.create(question=sealing.seal(None, question.encode()))
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with suppress(OperationalError):
        app.send_task(VET_TASK, [row.pk], retry=False, ignore_result=True)
        while row.problem is None and time.monotonic() < deadline:
            time.sleep(_LOOK_SECONDS)
            row.refresh_from_db()
    row.delete()
    return "" if row.problem is None else sealing.unseal(None, row.problem).decode()
