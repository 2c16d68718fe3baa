"""The review queue. It holds masks, names and keyed hashes, and goes when its thread is erased."""

from django.db import models
from django.utils import timezone

from tracer import limits
from tracer.analysis.privacy.secrets import mask_of
from tracer.store.models import Thread


class Kind(models.IntegerChoices):
    """A value's verdict or a notice's kind, by the same name. The queue is in this order."""

    LEAK = 1, "Leaked"
    UNREDACTED = 2, "Not redacted"
    UNKNOWN = 3, "Unknown"
    BLOCKED = 4, "Blocked"
    REDACTED = 5, "Redacted"
    BLOCK = 6, "Guard stop"
    DECISION = 7, "Human decision"
    OMISSION = 8, "Policy omission"

    @classmethod
    def named(cls, code: str) -> "Kind":
        return cls[code.upper()]

    @property
    def code(self) -> str:
        return self.name.lower()


class State(models.TextChoices):
    OPEN = "open", "To review"
    ACCEPTED = "accepted"
    FLAGGED = "flagged"
    FALSE_POSITIVE = "false_positive", "False positive"


class Item(models.Model):
    """One value of a thread, or one notice about a run."""

    thread = models.ForeignKey(Thread, models.CASCADE, related_name="+", db_index=False)
    thread_id: str
    key = models.CharField(max_length=limits.NAME_LENGTH + 16)
    agent = models.CharField(max_length=limits.NAME_LENGTH)
    replay = models.BooleanField()
    kind = models.PositiveSmallIntegerField(choices=Kind)
    seen = models.DateTimeField()
    """The start of the run in which it first came up."""
    updated = models.DateTimeField()
    """The start of the last run that added to it."""
    run = models.PositiveIntegerField()
    middleware = models.CharField(max_length=limits.NAME_LENGTH, blank=True)
    hook = models.CharField(max_length=32, blank=True)
    message = models.TextField(blank=True)
    """A notice's sentence, or why a value leaked or is unknown."""

    type = models.CharField(max_length=limits.NAME_LENGTH, blank=True)
    number = models.PositiveIntegerField(default=0)
    fingerprint = models.CharField(max_length=32, blank=True, db_index=True)
    strategy = models.CharField(max_length=16, blank=True)
    field = models.CharField(max_length=limits.NAME_LENGTH, blank=True)
    reached = models.CharField(max_length=32, blank=True)
    """Of model, tool, answer and stream, with spaces between."""

    state = models.CharField(max_length=16, choices=State, default=State.OPEN)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["thread", "key"], name="item_in_thread")]
        indexes = [
            models.Index(fields=["replay", "kind", "-updated", "-id"], name="item_queue"),
            # The counts above the queue read this index alone, already grouped.
            models.Index(
                fields=["replay", "kind", "state", "type", "agent", "reached", "updated", "seen"],
                name="item_counts",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.key} in {self.thread_id}"

    @property
    def code(self) -> str:
        return Kind(self.kind).code

    @property
    def mask(self) -> str:
        return mask_of(self.type, self.number) if self.number else ""

    @property
    def places(self) -> list[str]:
        return self.reached.split()


class Review(models.Model):
    """One person's verdict on an item. Later ones do not erase it."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="reviews")
    item_id: int
    state = models.CharField(max_length=16, choices=State)
    author = models.CharField(max_length=limits.NAME_LENGTH)
    created = models.DateTimeField(default=timezone.now)
    comment = models.BinaryField(default=b"")
    """Sealed with the thread's key."""

    def __str__(self) -> str:
        return f"{self.state} by {self.author}"
