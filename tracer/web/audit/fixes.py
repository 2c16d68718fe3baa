"""Replays a thread with a stack that should stop a leak, and says whether it did."""

import json
from dataclasses import dataclass
from typing import Literal

from tracer.analysis.privacy import leaks
from tracer.analysis.privacy.rows import Row
from tracer.analysis.wording import count
from tracer.errors import ConflictError
from tracer.runner import replays, stacks
from tracer.store import threads
from tracer.store.audit.threads import Audit
from tracer.store.models import Status, Thread

REDACTOR = "redact_everywhere"


@dataclass(frozen=True)
class Outcome:
    result: Literal["running", "fixed", "leaks", "unknown"]
    message: str


def title(row: Row) -> str:
    if late := leaks.runs_too_late(row):
        return f"Replay with {row.middleware} before {late.caller}"
    return f"Replay with {REDACTOR} added"


def start(audit: Audit, key: str, author: str) -> Thread:
    row = audit.line(key).row
    if row is None or row.verdict != "leak":
        raise ConflictError("Only a value that was redacted and got out anyway has a fix to try.")
    thread = audit.thread
    if reason := replays.why_not(thread):
        raise ConflictError(reason)
    stack = stacks.current(thread)
    return replays.start(
        thread, stacks.edited(stack, _edit(audit, row, stack)), replays.Options(), author
    )


def _edit(audit: Audit, row: Row, stack: stacks.Stack) -> stacks.Edit:
    names, late = list(stack.names), leaks.runs_too_late(row)
    if late and {late.caller, row.middleware} <= set(names):
        redactor = names.pop(names.index(row.redactions[0].name))
        backwards = late.hook.startswith("after_")
        names.insert(names.index(late.caller) + backwards, redactor)
        return stacks.Edit(order=names)
    earlier = [entry for entry in stack.entries if entry.name == REDACTOR]
    values = [value for entry in earlier for value in entry.arguments.get("values", ())]
    added = f"{REDACTOR}={json.dumps({'values': [*values, *audit.values_to_redact()]})}"
    others = [name for name in names if name != REDACTOR]
    # First, it runs ahead of other hooks' own models. Last, it sees the request as finally sent.
    ahead = any(stop.caller in names for stop in row.escapes)
    order = [REDACTOR, *others] if ahead else []
    return stacks.Edit(without=[entry.name for entry in earlier], add=[added], order=order)


def outcome(audit: Audit, key: str, *, finished: bool) -> Outcome:
    """Of a value in a replay. Learn `finished` before the audit is made, so that it is whole."""
    if not finished:
        return Outcome("running", "Replaying offline, from the tape…")
    row = next((line.row for line in audit.values if line.item.key == key), None)
    stand_ins = ""
    if audit.stand_ins:
        stand_ins = f" The replay used {count(audit.stand_ins, 'recorded answer')} for requests"
        stand_ins += " that the fix changed, so a real model may answer otherwise."
    if row and row.escapes:
        where = leaks.places(row.escapes)
        return Outcome("leaks", f"{row.mask} still reaches {where}.{stand_ins}")
    unplayed = (Status.DIVERGED, Status.BLOCKED, Status.ABANDONED, Status.CANCELLED)
    original = {run.number: run.status for run in threads.runs(audit.thread.origin or audit.thread)}
    for run in audit.runs:
        if run.status in unplayed or run.status != original.get(run.number):
            cause = f"Run {run.number} of the replay ended as {run.status}"
            return Outcome("unknown", f"{cause}, so it does not show whether the leak is gone.")
    if unknown := (row.unknown if row else audit.unknown):
        return Outcome("unknown", f"The leak was not seen again. {' '.join(unknown)}")
    value = row.mask if row else "The value"
    gone = f"The leak is gone: {value} reached no model, tool or answer."
    return Outcome("fixed", gone + stand_ins)
