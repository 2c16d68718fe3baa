"""The audit's JSON."""

import datetime as dt
from typing import Annotated, Literal

from ninja import Field, Schema
from pydantic import BaseModel, BeforeValidator, StrictBool

from tracer import limits
from tracer.analysis.privacy.notices import NoticeKind
from tracer.analysis.privacy.rows import Event, Place, Verdict
from tracer.store.audit import queue
from tracer.store.audit.models import Item, State

Name = Annotated[str, Field(max_length=limits.NAME_LENGTH)]
Text = Annotated[str, Field(max_length=limits.NOTE_LENGTH)]
Day = Annotated[dt.date, BeforeValidator(lambda day: dt.date.fromisoformat(str(day).strip()))]
ItemId = Annotated[int, Field(ge=1, lt=2**53)]


class AuditFilters(Schema):
    kind: Literal["", Verdict, NoticeKind] = ""
    state: Literal["", "open", "accepted", "flagged", "false_positive"] = ""
    type: Name = ""
    agent: Name = ""
    middleware: Name = ""
    reached: Literal["", Place, "stream"] = ""
    fingerprint: Name = Field("", description="Finds the same value in every thread.")
    since: Day | None = Field(None, description="The first day, in UTC.")
    until: Day | None = Field(None, description="The last day, in UTC.")
    replays: bool = Field(False, description="List replays in the place of real conversations.")

    def filters(self) -> queue.Filters:
        return queue.Filters(**{name: getattr(self, name) for name in AuditFilters.model_fields})


class AuditPage(AuditFilters):
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(50, ge=1, le=limits.PAGE_SIZE)


class AuditEntry(BaseModel):
    id: int | None = Field(description="What a review names. Null until the run is over.")
    key: str = Field(description="Names the entry within its thread and that thread's replays.")
    run: int
    middleware: str | None = Field(description='Null for nobody; "unknown" if a policy hides it.')
    hook: str | None
    message: str
    review: State

    @staticmethod
    def fields_of(item: Item) -> dict[str, object]:
        names = {"middleware": item.middleware or None, "hook": item.hook or None}
        said = {"message": item.message, "review": item.state}
        return {"id": item.pk, "key": item.key, "run": item.run, **names, **said}


class AuditNotice(AuditEntry):
    kind: NoticeKind


class AuditValue(AuditEntry):
    mask: str
    type: str
    verdict: Verdict
    strategy: str | None = Field(description="redact, mask, hash, block or unknown.")
    field: str
    reached: list[Place] = Field(description="Where the raw value arrived.")
    streamed: bool = Field(description="The raw value went to the caller's stream.")
    detectors: list[str] = Field(description="Models that the redactor asked to find the value.")
    unknown: list[str] = Field(description="The evidence that is missing.")
    why: str
    fix: str
    fingerprint: str
    other_threads: int


class ThreadAudit(Schema):
    values: list[AuditValue]
    notices: list[AuditNotice]
    unknown: list[str] = Field(description="Where the recordings could hide a value altogether.")


class AuditStop(Schema):
    event: Event
    run: int
    span: int | None
    name: str
    field: str
    caller: str
    hook: str
    strategy: str
    before: str
    after: str


class AuditReview(Schema):
    state: State
    author: str
    created: dt.datetime
    comment: str


class AuditDetail(Schema):
    path: list[AuditStop]
    reviews: list[AuditReview]


class QueueItem(AuditEntry):
    thread: str
    agent: str
    kind: Literal[Verdict, NoticeKind]
    mask: str
    type: str
    strategy: str
    field: str
    reached: list[str]
    fingerprint: str
    updated: dt.datetime


class AuditQueue(Schema):
    items: list[QueueItem]
    total: int
    counts: dict[str, dict[str, int]]


class NewReview(Schema):
    items: list[ItemId] = Field(min_length=1, max_length=limits.PAGE_SIZE)
    state: State
    comment: Text = ""
    everywhere: StrictBool = Field(
        False, description="Also review the same values in other threads."
    )


class Reviewed(Schema):
    reviewed: int


class RevealRequest(Schema):
    mask: Name
    reason: Text


class Revealed(Schema):
    value: str


class FixStarted(Schema):
    thread: str


class FixOutcome(Schema):
    result: Literal["running", "fixed", "leaks", "unknown"]
    message: str


class ValueSearch(Schema):
    value: str = Field(max_length=limits.SEARCH_LENGTH)


class ValueErasure(ValueSearch):
    reason: Text = ""


class Holders(Schema):
    threads: list[str]
    stacks: list[str]
