"""Starts, cancels and reports on checks."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from django.db import transaction
from django.db.models import Count, Min, QuerySet

from tracer.errors import ConflictError, InvalidError, NotFoundError
from tracer.runner import catalog, jobs, launches, queue, replays, sealed, stacks
from tracer.runner.bulk import feeding
from tracer.runner.bulk.models import Check, Outcome, ThreadSet, Trial
from tracer.runner.bulk.plans import Plan, describe
from tracer.runner.orders import Options
from tracer.store import threads
from tracer.store.models import Thread, storable

_HARMLESS = (Outcome.UNCHANGED, Outcome.SKIPPED)


@dataclass(frozen=True)
class Cause:
    """The trials that one middleware brought to one outcome, with the first one's sentence."""

    outcome: Outcome
    middleware: str
    count: int
    message: str


@dataclass(frozen=True)
class Progress:
    counts: dict[Outcome, int]

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def done(self) -> int:
        return self.total - self.counts[Outcome.PENDING]

    @property
    def finished(self) -> bool:
        return self.done == self.total

    @property
    def passed(self) -> bool:
        """Nothing changed, and something was replayed to show it."""
        harmless = sum(self.counts[outcome] for outcome in _HARMLESS)
        return harmless == self.total and self.counts[Outcome.UNCHANGED] > 0


def start(
    chosen: Sequence[Thread], plan: Plan, author: str, thread_set: ThreadSet | None = None
) -> Check:
    """Replay each thread by the plan. A plan that fits none of them is refused at once."""
    if not chosen:
        raise ConflictError("There is no thread to replay.")
    agent = catalog.agent(chosen[0].agent).name
    plan = plan.pinned(agent)
    try:
        title = describe(stacks.current(chosen[0]), plan.stack_for(chosen[0]))
    except InvalidError:
        own = stacks.own(agent)
        title = describe(own, stacks.edited(plan.stack or own, plan.edit))
    check = Check(agent=agent, thread_set=thread_set, title=storable(title), author=author)
    return _open(check, plan, [Trial(thread=thread) for thread in chosen])


def what_matters(thread: Thread, author: str) -> Check:
    """Replay a thread as it is, without each middleware, and with each adjacent pair swapped."""
    from_run = _first_with_its_stack(thread)
    if reason := replays.why_not(thread, from_run):
        raise ConflictError(reason)
    names = stacks.checked(stacks.current(thread)).names
    trials = [Trial(thread=thread)]
    trials += [Trial(thread=thread, without=[name]) for name in names]
    trials += [Trial(thread=thread, order=[second, first]) for first, second in pairwise(names)]
    title = f"Replayed from run {from_run}" + ", where its stack last changed" * (from_run > 1)
    check = Check(agent=thread.agent, subject=thread, title=title, author=author)
    return _open(check, Plan(options=Options(from_run=from_run)), trials)


def get(id_: str) -> Check:
    wanted = id_.strip().lower()
    found = (
        Check.objects.filter(id=wanted).first() if re.fullmatch("[0-9a-f]{32}", wanted) else None
    )
    if found is None:
        raise NotFoundError("There is no such check.")
    return found


def last_of(subject: Thread) -> Check | None:
    """The latest "What matters here?" of a thread."""
    return Check.objects.filter(subject=subject).order_by("created").last()


def recent(thread_set: ThreadSet | None = None, limit: int = 20) -> list[tuple[Check, Progress]]:
    found = Check.objects.filter(subject=None).select_related("thread_set").order_by("-created")
    latest = list((found.filter(thread_set=thread_set) if thread_set else found)[:limit])
    return list(zip(latest, _counted(latest), strict=True))


def cancel(check: Check) -> None:
    """Stop what has not finished. The outcomes so far are kept."""
    with transaction.atomic():
        Check.objects.select_for_update().filter(id=check.id).first()
        left = feeding.pending(check)
        started = list(left.filter(replay__isnull=False).values_list("replay", flat=True))
        if left.update(outcome=Outcome.CANCELLED):
            check.cancelled = True
            check.save(update_fields=["cancelled"])
    for job in queue.unfinished().filter(thread__in=started).select_related("run__thread"):
        with suppress(ConflictError):  # It ended meanwhile.
            jobs.cancel(job.run)


def progress(check: Check) -> Progress:
    if feeding.pending(check).exists():
        feeding.catch_up(check)
    return _counted([check])[0]


def causes(check: Check) -> list[Cause]:
    """Every outcome but `unchanged`, grouped by the middleware behind it; the gravest first."""
    judged = check.trials.exclude(outcome__in=(Outcome.UNCHANGED, Outcome.PENDING))
    groups = list(judged.values_list("outcome", "middleware").annotate(Count("id"), Min("id")))
    firsts = judged.in_bulk([first for *_, first in groups])
    found = [
        Cause(Outcome(o), name, count, firsts[first].message) for o, name, count, first in groups
    ]
    return sorted(found, key=lambda each: (list(Outcome).index(each.outcome), -each.count))


def trials(check: Check) -> QuerySet[Trial]:
    return check.trials.order_by("id")


def _first_with_its_stack(thread: Thread) -> int:
    """Runs on an earlier stack would differ from every variation of the present one."""
    runs, present = threads.runs(thread), stacks.current(thread)
    used, own = launches.stacks(runs), stacks.own(thread.agent)
    others = (run.number for run in runs if not present.is_like(used.get(run.id, own)))
    return max(others, default=0) + 1


def _counted(checks: list[Check]) -> list[Progress]:
    counts = {check.id: dict.fromkeys(Outcome, 0) for check in checks}
    rows = Trial.objects.filter(batch__in=checks).values_list("batch", "outcome")
    for check_id, outcome, count in rows.annotate(Count("id")):
        counts[check_id][Outcome(outcome)] = count
    return [Progress(counts[check.id]) for check in checks]


def _open(check: Check, plan: Plan, trials: list[Trial]) -> Check:
    check.mode = plan.options.mode
    check.plan = sealed.dump(check.subject, plan)
    with transaction.atomic():
        check.save(force_insert=True)
        for trial in trials:
            trial.batch = check
        Trial.objects.bulk_create(trials, batch_size=500)
    feeding.feed(check)
    return check
