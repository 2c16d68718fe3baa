"""Does one job in a fresh process, and sees that every run of it ends with a true status."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

import msgspec
from django.conf import settings
from django.db import InterfaceError, OperationalError, connection, transaction

import tracer
from tracer import limits
from tracer.capture import process as recorder
from tracer.capture import session
from tracer.errors import RefusalError
from tracer.runner import jobs, launches, queue
from tracer.runner.models import Job, Launch
from tracer.runner.vetting import Question
from tracer.runner.worker import building, preparing
from tracer.runner.worker.building import BuildError
from tracer.runner.worker.loading import error_line, within
from tracer.runner.worker.performing import LiveJob
from tracer.runner.worker.process import Ask, Process, result_of
from tracer.runner.worker.replaying import ReplayJob
from tracer.runner.worker.reports import AnyReport, Ended, Next, Save, Stop
from tracer.store import runs
from tracer.store.access import tokens
from tracer.store.models import Status

Result = TypeVar("Result")

_LOOK_SECONDS = 0.2
_decode = msgspec.msgpack.Decoder(AnyReport).decode
logger = logging.getLogger(__name__)


def supervise(job: Job) -> None:
    supervisor = _Supervisor(job)
    try:
        supervisor.run()
    except Exception as error:
        if _patiently(Job.objects.filter(id=job.id).exists):  # Else its thread was erased.
            logger.exception("Job %s failed in the worker.", job.id)
        supervisor.verdict = Stop(Status.FAILED, f"The worker failed: {type(error).__name__}.")
    _patiently(supervisor.close)


def refusal_of(question: Question) -> str:
    """Build one middleware, in a fresh process too, and say what was wrong."""

    def attempt() -> str:
        with within(limits.FACTORY_SECONDS):
            return building.refusal_of(question.agent, question.entry)

    return result_of(attempt) or ""


class _Supervisor:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.verdict: Stop | None = None
        """Why the process did not end of its own accord."""
        self._ended: dict[str, Ended] = {}
        self._saved = False
        """The run has come to its own end, which a late cancel does not undo."""
        self._started = self._beaten = self._looked = time.monotonic()

    def run(self) -> None:
        if not self.job.bulk:  # Nobody watches those, and their first event says it soon enough.
            _patiently(lambda: runs.settle(self.job.run_id, Status.RUNNING))
        self._work = _patiently(lambda: preparing.prepare(self.job, queue.order_of(self.job)))
        with Process(partial(_perform, self._work, tokens.worker_token())) as process:
            deadline = float("inf")
            while process.exit_code is None and time.monotonic() < deadline:
                if message := process.receive(_LOOK_SECONDS):
                    process.answer(_patiently(partial(self._act, _decode(message))).encode())
                if process.exit_code is None and not self.verdict and self._must_stop():
                    process.interrupt()  # So that capture closes the spans that are open.
                    deadline = time.monotonic() + limits.CANCEL_GRACE_SECONDS
        if process.exit_code and not self.verdict:
            how = "by signal" if process.exit_code < 0 else "with exit code"
            reason = f"Its process ended {how} {abs(process.exit_code)}."
            self.verdict = Stop(Status.ABANDONED, reason)

    @transaction.atomic
    def close(self) -> None:
        if self.verdict and not self._saved:
            self._settle(self.verdict)
        # What is still open here has its last events in the spool, or never began.
        for run_id in queue.open_runs(self.job):
            ended = self._ended.get(run_id, Ended(Status.ABANDONED, "Its end was not recorded."))
            runs.settle(run_id, ended.status, ended.reason)
        queue.finish(self.job)

    @transaction.atomic
    def _act(self, report: AnyReport) -> str:
        job = self.job
        if isinstance(report, Ended):
            self._ended[job.run_id] = report
        elif isinstance(report, Stop):
            self._settle(self.verdict or report)
        elif isinstance(report, Save) and not self.verdict:
            preparing.keep(job.thread, report)
            self._saved = True
        elif isinstance(report, Next) and isinstance(self._work, ReplayJob):
            run = launches.open_run(job.thread, self._work.stacks[report.original], job.run.author)
            Job.objects.filter(id=job.id).update(run=run)
            job.run, self._started = run, time.monotonic()
        return job.run_id

    def _settle(self, stop: Stop) -> None:
        if runs.settle(self.job.run_id, stop.status, stop.reason, stop.middleware):
            nearest = {"nearest_run": stop.nearest_run, "nearest_span": stop.nearest_span}
            Launch.objects.filter(run_id=self.job.run_id).update(**nearest)

    def _must_stop(self) -> bool:
        now = time.monotonic()
        if now - self._looked < _LOOK_SECONDS:
            return False
        self._looked = now
        if now - self._started > settings.TRACER_RUN_SECONDS:
            reason = f"It reached the time limit of {settings.TRACER_RUN_SECONDS} seconds."
            self.verdict = Stop(Status.FAILED, reason)
        try:
            if now - self._beaten > limits.HEARTBEAT_SECONDS:
                queue.beat(self.job)
                self._beaten = now
            if not queue.wanted(self.job):
                self.verdict = Stop(Status.CANCELLED, jobs.CANCELLED)
        except (OperationalError, InterfaceError):
            connection.close()  # The agent need not stop for a database that is restarting.
        return self.verdict is not None


def _perform(work: LiveJob | ReplayJob, token: str, ask: Ask) -> None:
    """This alone runs in the job's process."""

    def report(message: AnyReport) -> str:
        return ask(msgspec.msgpack.encode(message)).decode()

    # The operator's code may have called `tracer.init` with options that hide payloads.
    options = session.active.options if session.active else session.Options()
    recorder.start(settings.TRACER_URL, token, options)
    try:
        work.perform(report)
    except (BuildError, RefusalError) as error:
        report(Stop(Status.FAILED, str(error).encode(errors="replace").decode()))
    except (Exception, SystemExit) as error:
        report(Stop(Status.FAILED, f"The agent could not be started. {error_line(error)}"))
    finally:
        with suppress(KeyboardInterrupt):
            tracer.flush(patience=limits.SILENT_WORKER_SECONDS)


def _patiently(action: Callable[[], Result]) -> Result:
    """Outlast a restart of the database. Past that, the sweeper gives the job up."""
    deadline = time.monotonic() + limits.SILENT_WORKER_SECONDS
    while True:
        try:
            return action()
        except (OperationalError, InterfaceError):
            if time.monotonic() > deadline:
                raise
            connection.close()
            time.sleep(0.5)
