"""The tables. Anything from a conversation is sealed with its thread's key, or is a keyed hash.

There is no row for a span: a run's events are in `Chunk`s, and its content in `Pack`s.
"""

from __future__ import annotations

import re
import secrets
import time
from datetime import UTC, datetime
from uuid import uuid4

from django.db import models
from django.utils import timezone

from tracer import limits
from tracer.store.dialect import TermsField

EPOCH = datetime.fromtimestamp(0, UTC)


def new_id() -> str:
    return uuid4().hex


def new_serial() -> int:
    """Rising, which keeps the search index small, and scattered enough to be unique."""
    return time.time_ns() ^ secrets.randbits(10)


def storable(name: str) -> str:
    """A name as both databases take it: no NUL, no lone surrogate, and not too long."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", name[: limits.NAME_LENGTH])


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    WAITING = "waiting"
    FAILED = "failed"
    CANCELLED = "cancelled"
    ABANDONED = "abandoned"
    DIVERGED = "diverged"
    BLOCKED = "blocked"


ACTIVE = (Status.QUEUED, Status.RUNNING)


class Keyring(models.Model):
    """One row: the store's own key, wrapped by the master key."""

    key = models.BinaryField()

    def __str__(self) -> str:
        return "keyring"


class Thread(models.Model):
    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    agent = models.CharField(max_length=limits.NAME_LENGTH)
    origin = models.ForeignKey("self", models.CASCADE, null=True, related_name="replays")
    family = models.CharField(max_length=32, db_index=True)
    """The id of the original that this thread descends from, or its own. It holds the masks."""
    inherited = models.PositiveIntegerField(default=0)
    """How many of the origin's runs this replay shows as its own."""
    mode = models.CharField(max_length=16, blank=True)
    outside = models.BooleanField(default=False)
    """Recorded in the user's own program or imported, not run by a worker."""
    created = models.DateTimeField(default=timezone.now)
    updated = models.DateTimeField(default=timezone.now, db_index=True)
    length = models.PositiveIntegerField(default=0)
    """The number of its last run."""
    key = models.BinaryField()
    """The thread's data key, wrapped by the master key."""
    last_pack = models.PositiveIntegerField(default=0)
    merged_pack = models.PositiveIntegerField(default=0)
    """Packs up to this number are never merged again."""
    secrets = models.BinaryField(default=b"")
    """The values that the family's masks hide, sealed. Empty in a replay."""

    def __str__(self) -> str:
        return self.id


class Run(models.Model):
    id = models.CharField(primary_key=True, max_length=32, default=new_id)
    serial = models.BigIntegerField(unique=True, default=new_serial)
    """Names the run in the search index, which needs an integer."""
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="own_runs", db_index=False)
    number = models.PositiveIntegerField()
    agent = models.CharField(max_length=limits.NAME_LENGTH)
    replay = models.BooleanField(default=False)
    stack_name = models.CharField(max_length=limits.NAME_LENGTH, blank=True)
    author = models.CharField(max_length=limits.NAME_LENGTH, blank=True)
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    settled = models.BooleanField(default=False)
    """The runner has given its final verdict, which no event overrules."""
    started = models.DateTimeField(default=timezone.now)
    """When it was queued, until its first event says when it began."""
    updated = models.DateTimeField(default=timezone.now)
    events = models.PositiveIntegerField(default=0)
    """How many have arrived. It only grows, so it serves as a cursor."""
    ended = models.BooleanField(default=False)
    """Its last event has arrived. A run whose program died is over, but never ended."""
    lacking = models.BinaryField(null=True)
    """The sealed digests of content that had not arrived when it was last analysed."""
    dropped = models.PositiveIntegerField(default=0)
    """Spans and events that were not recorded or could not be read."""

    outcome = models.CharField(max_length=32, blank=True)
    """The summary's code. Empty where the status does not come from the run's own last event."""
    codes = models.TextField(blank=True)
    """The codes of its findings, with spaces between."""
    duration_us = models.BigIntegerField(null=True)
    cost = models.FloatField(null=True)
    tallied = models.DateTimeField(null=True)
    """The hour of the `Tally` that counts its report."""

    report = models.BinaryField(default=b"")
    """A sealed `reports.Report`."""
    prompt = models.BinaryField(default=b"")
    """The sealed message that it was queued with, so that erasure finds a run that never began."""
    tags = models.BinaryField(default=b"")
    """The tags that people gave it, sealed."""
    stop_reason = models.BinaryField(default=b"")
    stop_middleware = models.CharField(max_length=limits.NAME_LENGTH, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["thread", "number"], name="run_in_thread"),
            # Every column that the run list filters by, so that a filter reads the index alone.
            models.Index(
                fields=[
                    *("started", "serial", "replay", "agent", "status", "outcome"),
                    *("stack_name", "duration_us", "cost", "codes"),
                ],
                name="run_list",
            ),
            models.Index(fields=["status", "started", "serial"], name="run_status"),
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def active(self) -> bool:
        return self.status in ACTIVE


class Chunk(models.Model):
    """Some of a run's events, by sequence number."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"events of {self.run_id}"


class Pack(models.Model):
    """Some of a thread's blobs, by digest. A later pack has a higher number."""

    thread = models.ForeignKey(Thread, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["thread", "number"], name="pack_in_thread")]

    def __str__(self) -> str:
        return f"pack {self.number} of {self.thread_id}"


class LargeBlob(models.Model):
    """A blob that is read only when someone asks for it. A pack says that it exists."""

    id = models.CharField(primary_key=True, max_length=32)
    """A keyed hash of the thread's id and the blob's digest."""
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="+")
    data = models.BinaryField()

    def __str__(self) -> str:
        return self.id


class Code(models.Model):
    """An agent's description. It holds nothing from a conversation, so threads share it."""

    digest = models.CharField(primary_key=True, max_length=32)
    data = models.BinaryField()

    def __str__(self) -> str:
        return self.digest


class Entry(models.Model):
    """A run's words and facets, as keyed hashes.

    On SQLite, triggers copy it to an FTS5 table. A migration that alters this table drops them,
    and must call `dialect.create_index` again.
    """

    run = models.OneToOneField(Run, models.CASCADE, to_field="serial", primary_key=True)
    terms = TermsField()

    def __str__(self) -> str:
        return f"terms of {self.run_id}"


class Tally(models.Model):
    """What one agent's runs added up to in one hour. It holds names and numbers only."""

    hour = models.DateTimeField()
    agent = models.CharField(max_length=limits.NAME_LENGTH)
    data = models.BinaryField(default=b"")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["hour", "agent"], name="tally_of_hour")]

    def __str__(self) -> str:
        return f"{self.agent} at {self.hour}"


class Note(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    author = models.CharField(max_length=limits.NAME_LENGTH)
    created = models.DateTimeField(default=timezone.now)
    text = models.BinaryField()

    def __str__(self) -> str:
        return f"note on {self.run_id}"


class Loss(models.Model):
    """What one batch says was dropped before it, and what of it could not be read."""

    batch = models.CharField(primary_key=True, max_length=32)
    at = models.DateTimeField(default=timezone.now)
    dropped = models.PositiveIntegerField(default=0)
    rejected = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.batch


class ErasedRun(models.Model):
    """Keeps a late or repeated batch from bringing an erased run back."""

    id = models.CharField(primary_key=True, max_length=32)

    def __str__(self) -> str:
        return self.id
