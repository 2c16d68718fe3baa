"""Saves sets of threads, picked by id or found by a filter."""

from collections.abc import Sequence
from dataclasses import replace

from django.db import IntegrityError, transaction
from django.db.models import Count, QuerySet

from tracer import limits
from tracer.analysis.wording import listed
from tracer.errors import ConflictError, InvalidError, NotFoundError, TooLargeError
from tracer.runner.bulk.models import ThreadSet
from tracer.runner.catalog import spelled
from tracer.store import runs, search, threads
from tracer.store.filters import Filters
from tracer.store.models import Thread, storable


def picked(ids: Sequence[str]) -> list[Thread]:
    """The threads that these ids name, once each. A run's id stands for its thread."""
    _limit(len(ids))
    wanted = [each.strip().lower() for each in ids if each.strip()]
    whole = [storable(each) for each in wanted]
    known = Thread.objects.in_bulk(whole)
    found = (known.get(each) or _thread_of(each) for each in wanted)
    return list({thread.id: thread for thread in found}.values())


def matching(filters: Filters, last: int | None = None) -> list[Thread]:
    """The threads with a run that meets the filters, the latest first. Replays are left out."""
    _limit(last or 0)
    having = search.matching(replace(filters, replays=False)).values("thread")
    found = Thread.objects.filter(id__in=having).order_by("-updated")
    chosen = list(found[: last or limits.BULK_THREADS + 1])
    _limit(len(chosen))
    return chosen


def of_one_agent(found: list[Thread], agent: str = "") -> list[Thread]:
    """A stack belongs to one agent, so a set does too."""
    agents = sorted({thread.agent for thread in found})
    if agent.strip():
        found = [thread for thread in found if thread.agent == spelled(agent, agents)]
    elif len(agents) > 1:
        problem = f"These threads belong to {listed(agents)}. Choose one agent."
        raise InvalidError.about("agent", problem)
    if not found:
        whose = f" of {agent.strip()}" if agent.strip() else ""
        raise ConflictError(f"No thread{whose} was found.")
    return found


def save(name: str, members: list[Thread], author: str) -> ThreadSet:
    """Save threads of one agent under a name. A set that has the name gains them."""
    name = " ".join(name.split())
    if not name or name != storable(name) or "/" in name or name[0] in ".~":
        most = limits.NAME_LENGTH
        problem = f"A name has 1 to {most} characters, no slash, and no dot or tilde at its start."
        raise InvalidError.about("name", problem)
    agent = of_one_agent(members)[0].agent
    try:
        with transaction.atomic():
            saved = _named(name) or ThreadSet.objects.create(name=name, agent=agent, author=author)
            if saved.agent != agent:
                problem = f"The set {saved.name} holds threads of {saved.agent}, not of {agent}."
                raise ConflictError.about("name", problem)
            saved.threads.add(*members)
            _limit(saved.threads.count())
    except IntegrityError:
        raise ConflictError(f"Someone else has just changed {name}. Try again.") from None
    return saved


def get(name: str) -> ThreadSet:
    if found := _named(name):
        return found
    raise NotFoundError(f'No set is saved as "{name}".')


def saved() -> list[tuple[ThreadSet, int]]:
    """Every set with its size, by name."""
    found = ThreadSet.objects.annotate(size=Count("threads")).order_by("name")
    return [(each, each.size) for each in found]


def members(thread_set: ThreadSet) -> QuerySet[Thread]:
    return thread_set.threads.order_by("-created", "id")


def _named(name: str) -> ThreadSet | None:
    found = spelled(" ".join(name.split()), list(ThreadSet.objects.values_list("name", flat=True)))
    return ThreadSet.objects.filter(name=found).first() if found else None


def _thread_of(id_: str) -> Thread:
    try:
        return runs.get(id_).thread
    except NotFoundError:
        return threads.get(id_)


def _limit(size: int) -> None:
    if size > limits.BULK_THREADS:
        raise TooLargeError(f"A set holds {limits.BULK_THREADS:,} threads at most. Narrow it down.")
