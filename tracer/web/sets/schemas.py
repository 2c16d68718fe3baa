"""The JSON of sets and checks."""

from datetime import datetime
from typing import Annotated, Self

from django.conf import settings
from django.http import QueryDict
from ninja import Field
from pydantic import BaseModel

from tracer import limits
from tracer.errors import InvalidError
from tracer.runner.bulk import checks, sets
from tracer.runner.bulk.models import Check, Outcome, ThreadSet, Trial
from tracer.store.filters import Filters
from tracer.store.models import Thread
from tracer.web.replay.schemas import Replaying
from tracer.web.stacks.schemas import Name, Typed


class Choice(Typed):
    """Threads: those named, or else an agent's latest that meet the filters."""

    threads: Annotated[list[Name], Field(max_length=limits.BULK_THREADS)] = []
    agent: Name = ""
    filters: Annotated[str, Field(max_length=10_000)] = Field(
        "", description="The query string of the run list, such as finding=jump_ignored&since=7d."
    )
    last: Annotated[int, Field(ge=1, le=limits.BULK_THREADS)] | None = None

    def chosen(self) -> list[Thread]:
        if self.threads:
            return sets.of_one_agent(sets.picked(self.threads), self.agent)
        if not (self.agent.strip() or self.filters.strip()):
            raise InvalidError("Name an agent, some threads or a filter.")
        filters = {**QueryDict(self.filters.lstrip("?")).dict()}
        filters["agent"] = self.agent or filters.get("agent", "")
        return sets.of_one_agent(sets.matching(Filters.parse(filters), self.last), self.agent)


class SetRequest(Choice):
    name: Name


class CheckRequest(Replaying, Choice):
    set: Name = Field("", description="A saved set, in place of other threads.")
    last: Annotated[int, Field(ge=1, le=limits.BULK_THREADS)] | None = limits.BULK_THREADS


class SetSummary(BaseModel):
    name: str
    agent: str
    size: int
    author: str
    created: datetime

    @classmethod
    def of(cls, saved: ThreadSet, size: int) -> Self:
        facts = {"name": saved.name, "agent": saved.agent, "author": saved.author}
        return cls(size=size, created=saved.created, **facts)


class SetDetail(SetSummary):
    threads: list[str] = []


class CheckCause(BaseModel):
    outcome: Outcome
    middleware: str | None
    count: int
    message: str = Field(description="The first of these threads' first difference.")


class CheckItem(BaseModel):
    thread: str
    replay: str | None
    label: str = Field(description='For "What matters here?", the change that was tried.')
    outcome: Outcome
    middleware: str | None
    message: str

    @classmethod
    def of(cls, trial: Trial) -> Self:
        return cls(
            thread=trial.thread_id,
            replay=trial.replay_id,
            label=trial.label,
            outcome=Outcome(trial.outcome),
            middleware=trial.middleware or None,
            message=trial.message,
        )


class CheckReport(BaseModel):
    id: str
    url: str
    agent: str
    title: str
    finished: bool
    cancelled: bool
    passed: bool = Field(description="Something was replayed, and nothing changed or failed.")
    total: int
    done: int
    counts: dict[str, int]
    causes: list[CheckCause]
    items: list[CheckItem]

    @classmethod
    def of(cls, check: Check, *, with_items: bool = False) -> Self:
        progress = checks.progress(check)
        causes = [
            CheckCause(
                outcome=each.outcome,
                middleware=each.middleware or None,
                count=each.count,
                message=each.message,
            )
            for each in checks.causes(check)
        ]
        return cls(
            id=check.id,
            url=settings.TRACER_PUBLIC_URL + check_url(check),
            agent=check.agent,
            title=check.title,
            finished=progress.finished,
            cancelled=check.cancelled,
            passed=progress.passed,
            total=progress.total,
            done=progress.done,
            counts={outcome.value: count for outcome, count in progress.counts.items()},
            causes=causes,
            items=list(map(CheckItem.of, checks.trials(check))) if with_items else [],
        )


def check_url(check: Check) -> str:
    return (
        f"/threads/{check.subject_id}/matters" if check.subject_id else f"/sets/~checks/{check.id}"
    )
