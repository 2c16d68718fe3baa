"""Makes and finds threads."""

import re
from collections.abc import Iterable
from typing import TypeVar

from django.db import transaction
from django.db.models import QuerySet

from tracer.errors import InvalidError, NotFoundError
from tracer.store import keys
from tracer.store.models import Run, Thread, new_id

Row = TypeVar("Row", Thread, Run)


@transaction.atomic
def create(
    agent: str,
    *,
    origin: Thread | None = None,
    inherited: int = 0,
    mode: str = "",
    outside: bool = False,
) -> Thread:
    id_ = new_id()
    return Thread.objects.create(
        id=id_,
        agent=agent,
        origin=origin,
        family=origin.family if origin else id_,
        inherited=inherited,
        length=inherited,
        mode=mode,
        outside=outside,
        key=keys.check().new_thread_key(),
    )


def get(id_: str) -> Thread:
    """The thread with this id, or the only one whose id starts with it."""
    return by_prefix(Thread.objects.all(), id_)


def by_prefix(rows: QuerySet[Row], typed: str) -> Row:
    noun, prefix = rows.model.__name__.lower(), typed.strip().lower()
    if not re.fullmatch("[0-9a-f]{4,32}", prefix):
        raise NotFoundError(f"There is no such {noun}: an id has 4 to 32 hexadecimal digits.")
    found = list(rows.filter(id__range=(prefix.ljust(32, "0"), prefix.ljust(32, "f")))[:2])
    if not found:
        raise NotFoundError(f"There is no {noun} {prefix}.")
    if len(found) > 1:
        raise InvalidError(f"More than one {noun} starts with {prefix}. Give more of its id.")
    return found[0]


def runs(thread: Thread) -> list[Run]:
    """The thread's runs in order, the inherited ones first. Each has its own `thread` loaded."""
    found = list(thread.own_runs.order_by("number"))
    wanted = thread.inherited
    while wanted and thread.origin:
        thread = thread.origin
        found[:0] = thread.own_runs.filter(number__lte=wanted).order_by("number")
        wanted = min(wanted, thread.inherited)
    return found


def lock(ids: Iterable[str]) -> dict[str, Thread]:
    """Lock the threads' families until the transaction ends. Returns them and their originals.

    Whatever writes a thread's rows holds this lock: the original's row, taken in order of id.
    """
    wanted = set(ids)
    originals = Thread.objects.filter(id__in=Thread.objects.filter(id__in=wanted).values("family"))
    locked = {
        thread.id: thread for thread in originals.select_for_update(no_key=True).order_by("id")
    }
    replays = wanted - locked.keys()
    return locked | (Thread.objects.in_bulk(replays) if replays else {})


def lock_run(run_id: str) -> Run | None:
    """Lock a run's thread, and read the run afresh. None if it has been erased."""
    rows = Run.objects.filter(id=run_id)
    locked = lock(rows.values_list("thread", flat=True))
    run = rows.select_for_update(no_key=True).first()
    if run:
        run.thread = locked[run.thread_id]
    return run


def next_run(thread: Thread) -> Run:
    """An unsaved run at the end of a locked thread, which the caller saves too."""
    thread.length += 1
    replay = thread.origin_id is not None
    return Run(thread=thread, number=thread.length, agent=thread.agent, replay=replay)
