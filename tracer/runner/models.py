"""The runner's tables. Text is sealed with its thread's key, or else with the store's."""

from django.db import models
from django.utils import timezone

from tracer import limits
from tracer.store.models import Run, Thread


class Worker(models.Model):
    """A Celery worker that has started, and what its code offers."""

    name = models.CharField(primary_key=True, max_length=255)
    catalog = models.BinaryField()
    """A sealed `catalog.Catalog`, which has the source of hooks and the defaults of arguments."""
    published = models.DateTimeField(default=timezone.now)
    heartbeat = models.DateTimeField(default=timezone.now)
    retired = models.BooleanField(default=False)
    """It is stopping or has stopped, and takes no more jobs."""

    def __str__(self) -> str:
        return self.name


class Job(models.Model):
    """One run, or one whole replay. This row is the truth: the broker only wakes a worker."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"

    thread = models.ForeignKey(Thread, models.CASCADE, related_name="+")
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    """The run that it is on. A replay moves on from one to the next."""
    order = models.BinaryField()
    """A sealed `orders.Order`."""
    bulk = models.BooleanField(default=False)
    state = models.CharField(max_length=8, choices=State, default=State.QUEUED)
    cancelled = models.BooleanField(default=False)
    worker = models.CharField(max_length=255, blank=True)
    heartbeat = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["state", "bulk", "id"], name="job_next")]

    def __str__(self) -> str:
        return f"job {self.pk}"


class Launch(models.Model):
    """What the runner knows of a run beyond its recording."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    stack = models.BinaryField(default=b"")
    """A sealed `Stack`; empty where the agent ran as its code defines it."""
    nearest_run = models.PositiveIntegerField(null=True)
    nearest_span = models.PositiveIntegerField(null=True)
    """Where a replay diverged: the original's call that is most like the unanswered one."""

    def __str__(self) -> str:
        return f"launch of {self.run_id}"


class Checkpoint(models.Model):
    """The LangGraph checkpoints from which a thread goes on."""

    thread = models.OneToOneField(Thread, models.CASCADE, primary_key=True, related_name="+")
    data = models.BinaryField()
    """A sealed `worker.reports.Save`."""

    def __str__(self) -> str:
        return f"checkpoint of {self.thread_id}"


class Vetting(models.Model):
    """A middleware's arguments, while a form waits for a worker to try them."""

    question = models.BinaryField()
    """A sealed `vetting.Question`."""
    problem = models.BinaryField(null=True)
    """Sealed text, which is empty if the middleware could be built."""
    created = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"vetting {self.pk}"


class StackVersion(models.Model):
    """One version of a saved stack."""

    name = models.CharField(max_length=limits.NAME_LENGTH)
    version = models.PositiveIntegerField()
    body = models.BinaryField()
    """A sealed `Stack`."""
    author = models.CharField(max_length=limits.NAME_LENGTH)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["name", "version"], name="one_stack_version")
        ]

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"
