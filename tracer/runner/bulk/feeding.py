"""Keeps a few of a check's replays in the queue, and judges each as it finishes.

A check of thousands therefore starts at once, is cancelled at once, and holds up no other check.
"""

from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from tracer import limits
from tracer.errors import RefusalError
from tracer.runner import queue, replays, sealed, stacks
from tracer.runner.bulk.judging import Judgement, judge
from tracer.runner.bulk.models import Check, Outcome, Trial
from tracer.runner.bulk.plans import Plan
from tracer.runner.comparing import Pairing, Side
from tracer.store import door
from tracer.store.models import storable


def on_job_finished(thread_id: str, **_: Any) -> None:
    trials = Trial.objects.filter(replay=thread_id, outcome=Outcome.PENDING)
    for trial in trials.select_related("batch", "thread", "replay"):
        _judge(trial)
        feed(trial.batch)


def catch_up(check: Check) -> None:
    """Do what a worker would have, had it not died or had a replay not been erased."""
    started = pending(check).filter(replay__isnull=False).select_related("thread", "replay")
    if not queue.unfinished().filter(thread__in=started.values("replay")).exists():
        for trial in started.exclude(Exists(queue.unfinished().filter(thread=OuterRef("replay")))):
            _judge(trial)
        feed(check)


def feed(check: Check) -> None:
    plan = sealed.load(check.subject, check.plan, Plan)
    while _start_next(check, plan):
        pass


def pending(check: Check) -> QuerySet[Trial]:
    return Trial.objects.filter(batch=check, outcome=Outcome.PENDING)


@transaction.atomic
def _start_next(check: Check, plan: Plan) -> bool:
    if not Check.objects.select_for_update().filter(id=check.id, cancelled=False).first():
        return False
    # Trials start in order, so the started ones are all among the first that are pending.
    window = pending(check).select_related("thread").order_by("id")[: limits.BULK_WINDOW]
    trial = next((each for each in window if each.replay_id is None), None)
    if trial is None:
        return False
    try:
        edit = stacks.Edit(without=trial.without, order=trial.order)
        stack = stacks.edited(plan.stack_for(trial.thread), edit)
        trial.replay = replays.start(trial.thread, stack, plan.options, check.author, bulk=True)
        trial.save(update_fields=["replay"])
    except RefusalError as refusal:
        is_unfit = replays.why_not(trial.thread, plan.options.from_run)
        outcome = Outcome.SKIPPED if is_unfit else Outcome.FAILED
        _record(trial, Judgement(outcome, "", door.text(trial.thread, refusal.message)))
    return True


def _judge(trial: Trial) -> None:
    assert trial.replay is not None
    _record(trial, judge(Pairing(Side(trial.thread), Side(trial.replay))))


def _record(trial: Trial, judgement: Judgement) -> None:
    fields = asdict(judgement) | {"middleware": storable(judgement.middleware)}
    Trial.objects.filter(id=trial.pk, outcome=Outcome.PENDING).update(**fields)
