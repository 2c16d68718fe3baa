"""The queue of jobs. Each is claimed at most once, and a thread's jobs run in order."""

import datetime as dt
import logging

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from tracer import limits
from tracer.errors import TooManyError
from tracer.runner import sealed
from tracer.runner.celery import WORK_TASK, app
from tracer.runner.models import Job
from tracer.runner.orders import Order
from tracer.store import runs
from tracer.store.models import ACTIVE, Run, Status, Thread

QUEUED, RUNNING, DONE = Job.State.QUEUED, Job.State.RUNNING, Job.State.DONE

job_finished = Signal()
"""Sent with `thread_id` and `run_id` once a job is done and its recording is delivered."""

logger = logging.getLogger(__name__)


def add(run: Run, order: Order, *, bulk: bool = False) -> None:
    waiting = Job.objects.filter(state=QUEUED, bulk=bulk).count()
    if waiting >= limits.QUEUED_RUNS:
        raise TooManyError(f"{waiting:,} runs are queued already. Try again when some are done.")
    Job.objects.create(thread=run.thread, run=run, order=sealed.dump(run.thread, order), bulk=bulk)
    if not (bulk and waiting):  # A worker that takes a job wakes another for the next.
        transaction.on_commit(wake)


def wake() -> None:
    """Tell a worker to look at the queue. If the broker is down, the next sweep will."""
    try:
        app.send_task(WORK_TASK, retry=False, ignore_result=True)
    except Exception as error:
        logger.warning("The broker is unreachable, so queued runs will start late: %s", error)


def order_of(job: Job) -> Order:
    return sealed.load(job.thread, job.order, Order)


def last_order(thread: Thread) -> Order:
    job = Job.objects.filter(thread=thread).order_by("id").last()
    return order_of(job) if job else Order()


def unfinished() -> QuerySet[Job]:
    return Job.objects.filter(state__in=(QUEUED, RUNNING))


def ready(worker: str = "", bulk_slots: int = 1) -> QuerySet[Job]:
    """The jobs that a worker may start now, those that a person waits for first."""
    ahead = unfinished().filter(thread=OuterRef("thread"), id__lt=OuterRef("id"))
    jobs = Job.objects.filter(~Exists(ahead), state=QUEUED).order_by("bulk", "id")
    busy = Job.objects.filter(state=RUNNING, bulk=True, worker=worker).count()
    return jobs if busy < bulk_slots else jobs.filter(bulk=False)


def claim(worker: str, bulk_slots: int) -> Job | None:
    while job_id := ready(worker, bulk_slots).values_list("id", flat=True).first():
        mine = {"state": RUNNING, "worker": worker, "heartbeat": timezone.now()}
        if Job.objects.filter(id=job_id, state=QUEUED).update(**mine):
            return Job.objects.select_related("thread", "run").filter(id=job_id).first()
    return None


def wanted(job: Job) -> bool:
    """Whether a claimed job should go on: it is not cancelled, given up or erased."""
    return Job.objects.filter(id=job.id, state=RUNNING, cancelled=False).exists()


def beat(job: Job) -> None:
    Job.objects.filter(id=job.id).update(heartbeat=timezone.now())


def open_runs(job: Job) -> list[str]:
    """The job's runs that have not ended. Those of a replay are all its thread's."""
    active = Run.objects.filter(thread=job.thread_id, status__in=ACTIVE)
    mine = active if job.thread.origin_id else active.filter(id=job.run_id)
    return list(mine.values_list("id", flat=True))


def finish(job: Job) -> None:
    Job.objects.filter(id=job.id).update(state=DONE)
    ids = {"thread_id": job.thread_id, "run_id": job.run_id}
    transaction.on_commit(lambda: job_finished.send_robust(Job, **ids))


def sweep(give_up: bool = True) -> None:
    """Give up the jobs of workers that went silent, and wake one for what is still queued."""
    lately = timezone.now() - dt.timedelta(seconds=limits.SILENT_WORKER_SECONDS)
    if give_up:
        abandon(Job.objects.filter(heartbeat__lt=lately))
    if ready().exists():
        wake()


def abandon(jobs: QuerySet[Job]) -> None:
    """A lost job is never started again: that would repeat paid calls and tools' effects."""
    running = jobs.filter(state=RUNNING)
    for job in running.select_related("thread"):
        with transaction.atomic():
            if running.filter(id=job.id).update(state=DONE):
                # A replay that is lost between two runs must not pass for a whole one.
                for run_id in {*open_runs(job), *([job.run_id] if job.thread.origin_id else [])}:
                    runs.settle(run_id, Status.ABANDONED, "Its worker stopped.")
                finish(job)
