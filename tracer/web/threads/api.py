"""Start, continue, read and erase threads."""

from contextlib import suppress
from typing import Any

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema, Status
from pydantic import ConfigDict

from tracer.analysis.conversation import conversation
from tracer.errors import ConflictError
from tracer.runner import jobs
from tracer.store import door, erasure, search, threads
from tracer.store.filters import Filters
from tracer.web.access.guards import Request, allow
from tracer.web.threads import present, runs_api, schemas, spans
from tracer.web.threads.queries import FILTERS, Include, Paging
from tracer.web.threads.values import Values

router = Router(tags=["threads"])
router.add_router("", runs_api.router)


class NextMessage(Schema):
    # A misspelt `stack` must not run the message through another stack than was meant.
    model_config = ConfigDict(extra="forbid")

    text: str
    agent: str = Field("", description="If given, the thread must belong to this agent.")
    stack: str | None = Field(None, description="A saved stack, as `NAME` or `NAME@VERSION`.")
    context: dict[str, Any] | None = Field(None, description="The agent's runtime context.")


class FirstMessage(NextMessage):
    agent: str


class Resumption(Schema):
    decision: Any = Field(
        description="`approve` or `reject`; one of LangChain's decisions, or a list with one for "
        "each waiting call; or whatever a custom interrupt expects."
    )


class Erased(Schema):
    erased: list[str] = Field(description="The ids of the thread and of its replays.")


@router.get("/threads", auth=allow("read"), response=schemas.ThreadList, openapi_extra=FILTERS)
def list_threads(request: Request, paging: Query[Paging]) -> HttpResponse:
    """Threads with a run that meets every filter, newest first. `replays` is true by default."""
    filters = Filters.parse({"replays": True, **request.GET.dict()})
    page = search.find_latest_runs(filters, paging.after, paging.limit)
    items = [present.thread_row(row) for row in door.rows(page.items)]
    return present.reply({"items": items, "next": page.next or None})


@router.post("/threads", auth=allow("run"), response={202: schemas.Queued})
def start_thread(request: Request, body: FirstMessage) -> Status[schemas.Queued]:
    """Queue the first message of a new thread. Poll its `progress` until it is not busy."""
    run = jobs.send(**body.model_dump(), author=request.actor.name)
    return Status(202, present.queued(run))


@router.get("/threads/{thread_id}", auth=allow("read"), response=schemas.Thread)
def read_thread(request: Request, thread_id: str, include: Query[Include]) -> HttpResponse:
    """A thread with all its runs. Any id may be shortened to a prefix that is unique."""
    return present.reply(present.thread(threads.get(thread_id), include.depth))


@router.delete("/threads/{thread_id}", auth=allow("manage"), response=Erased)
def erase_thread(request: Request, thread_id: str) -> Erased:
    """Erase a thread and its replays for good."""
    return Erased(erased=erasure.erase([threads.get(thread_id)], request.actor.name))


@router.get("/threads/{thread_id}/progress", auth=allow("read"), response=schemas.Progress)
def read_progress(request: Request, thread_id: str) -> HttpResponse:
    """Where a thread stands. This reads no recording, so it is cheap to poll."""
    return present.reply(present.progress(threads.get(thread_id)))


@router.get("/threads/{thread_id}/conversation", auth=allow("read"), response=schemas.Conversation)
def read_conversation(request: Request, thread_id: str) -> HttpResponse:
    """Every message, removed ones too, with the middleware that touched it."""
    entries, values = conversation(door.open_thread(threads.get(thread_id)).recordings), Values()
    return present.reply({"items": [spans.entry(each, values) for each in entries]})


@router.post("/threads/{thread_id}/runs", auth=allow("run"), response={202: schemas.Queued})
def continue_thread(request: Request, thread_id: str, body: NextMessage) -> Status[schemas.Queued]:
    """Queue the next message. The thread keeps its last stack and context unless given others."""
    run = jobs.send(**body.model_dump(), thread=threads.get(thread_id), author=request.actor.name)
    return Status(202, present.queued(run))


@router.post("/threads/{thread_id}/resume", auth=allow("run"), response={202: schemas.Queued})
def resume_thread(request: Request, thread_id: str, body: Resumption) -> Status[schemas.Queued]:
    """Decide what a waiting run asked. The thread goes on in a new run."""
    run = jobs.resume(threads.get(thread_id), body.decision, request.actor.name)
    return Status(202, present.queued(run))


@router.post("/threads/{thread_id}/cancel", auth=allow("run"), response={202: schemas.Progress})
def cancel_thread(request: Request, thread_id: str) -> HttpResponse:
    """Cancel whatever is queued, running or waiting in a thread."""
    thread = threads.get(thread_id)
    runs = list(thread.own_runs.order_by("-number"))
    if not runs:
        raise ConflictError("This thread has no run to cancel.")
    # From the last, so that no queued run starts when the one before it stops.
    jobs.cancel(runs[0])
    for run in runs[1:]:
        if run.active:
            with suppress(ConflictError):  # It ended meanwhile.
                jobs.cancel(run)
    return present.reply(present.progress(thread), status=202)
