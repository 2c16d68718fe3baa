"""The access log. Each entry's digest covers the one before, so an edit or a gap shows.

The digests are keyed, so access to the database alone is not enough to forge a new chain.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils import timezone

from tracer.store import keys
from tracer.store.access.models import LogEntry, LogHead


@dataclass(frozen=True)
class Verdict:
    intact: bool
    entries: int
    """How many entries check out, from the first."""
    head: str
    """The digest of the last of them."""
    message: str


@transaction.atomic
def append(
    actor: str,
    action: str,
    subject: str,
    reason: str = "",
    details: Mapping[str, Any] | None = None,
) -> LogEntry:
    """Add an entry. It is never erased, so the caller masks any text that came from a user."""
    head, _ = LogHead.objects.select_for_update().get_or_create(pk=1)
    entry = LogEntry(
        number=head.number + 1,
        time=timezone.now(),
        actor=actor,
        action=action,
        subject=_storable(subject),
        reason=_storable(reason),
        details=_storable(details or {}),
    )
    entry.digest = _digest(entry, head.digest)
    entry.save(force_insert=True)
    head.number, head.digest = entry.number, entry.digest
    head.save()
    return entry


def entries(action: str = "", before: int | None = None, limit: int = 100) -> list[LogEntry]:
    """Entries from the newest."""
    found = LogEntry.objects.order_by("-number")
    if action:
        found = found.filter(action=_storable(action))
    if before is not None:
        found = found.filter(number__lt=before)
    return list(found[:limit])


def actions() -> list[str]:
    return list(LogEntry.objects.order_by("action").values_list("action", flat=True).distinct())


def verify() -> Verdict:
    head = LogHead.objects.first() or LogHead()
    count, digest = 0, ""
    for entry in LogEntry.objects.order_by("number").iterator():
        if entry.number != count + 1:
            return Verdict(False, count, digest, f"Entry {count + 1} is missing.")
        if entry.digest != _digest(entry, digest):
            return Verdict(False, count, digest, f"Entry {entry.number} was altered.")
        count, digest = entry.number, entry.digest
    if count < head.number:
        return Verdict(False, count, digest, f"Entry {count + 1} is missing.")
    return Verdict(True, count, digest, f"The log is intact. Entries checked: {count:,}.")


def _digest(entry: LogEntry, previous: str) -> str:
    fields = [entry.actor, entry.action, entry.subject, entry.reason, entry.details]
    text = json.dumps([previous, entry.number, entry.time.isoformat(), *fields], sort_keys=True)
    return keys.keyed_hash(b"access log", text.encode(), size=32).hex()


def _storable(value: Any) -> Any:
    """The value as either database will return it, which is the form that the digest covers."""
    match value:
        case Mapping():
            return {_storable(str(key)): _storable(item) for key, item in value.items()}
        case list() | tuple():
            return [_storable(item) for item in value]
        case None | int():
            return value
        case _:
            return str(value).replace("\0", "\\x00").encode(errors="backslashreplace").decode()
