"""Sets and checks. Erasing a thread takes it out of both."""

from django.db import models
from django.utils import timezone

from tracer import limits
from tracer.store.models import Thread, new_id


class ThreadSet(models.Model):
    """Threads of one agent, saved under a name to be replayed together."""

    name = models.CharField(max_length=limits.NAME_LENGTH, unique=True)
    agent = models.CharField(max_length=limits.NAME_LENGTH)
    threads = models.ManyToManyField(Thread, related_name="+")
    author = models.CharField(max_length=limits.NAME_LENGTH)
    created = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class Check(models.Model):
    """Many replays, each compared with its original."""

    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    agent = models.CharField(max_length=limits.NAME_LENGTH)
    thread_set = models.ForeignKey(ThreadSet, models.SET_NULL, null=True, related_name="checks")
    subject = models.ForeignKey(Thread, models.CASCADE, null=True, related_name="+")
    """The one thread that "What matters here?" varies the stack of."""
    title = models.TextField()
    """What is tried, by the names of middleware, stacks and models."""
    plan = models.BinaryField()
    """A sealed `plans.Plan`."""
    mode = models.CharField(max_length=16)
    author = models.CharField(max_length=limits.NAME_LENGTH)
    created = models.DateTimeField(default=timezone.now)
    cancelled = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.id


class Outcome(models.TextChoices):
    """In the order that a reader should see them."""

    LEAKING = "leaking", "Newly leaking"
    BLOCKED = "blocked", "Newly blocked"
    DIVERGED = "diverged"
    CHANGED = "changed"
    FAILED = "failed", "Could not run"
    SKIPPED = "skipped", "Not replayable"
    CANCELLED = "cancelled"
    UNCHANGED = "unchanged"
    PENDING = "pending"


class Trial(models.Model):
    """One replay of a check. It has no replay until its turn comes."""

    batch = models.ForeignKey(Check, models.CASCADE, related_name="trials")
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="+")
    replay = models.OneToOneField(Thread, models.CASCADE, null=True, related_name="+")
    without = models.JSONField(default=list)
    order = models.JSONField(default=list)
    """With `without`, this trial's own edit of the stack."""
    outcome = models.CharField(max_length=16, choices=Outcome, default=Outcome.PENDING)
    middleware = models.CharField(max_length=limits.NAME_LENGTH, blank=True)
    message = models.TextField(blank=True)
    """Names, counts and masks only."""
    same_answers = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["batch", "outcome", "id"], name="trial_by_outcome")]

    def __str__(self) -> str:
        return f"trial {self.pk}"

    @property
    def label(self) -> str:
        if self.without:
            return f"Without {', '.join(self.without)}"
        return " before ".join(self.order)
