"""Find and read runs and spans; cancel, tag and annotate runs."""

from typing import Annotated

from django.http import HttpResponse
from ninja import Field, Path, Query, Router, Schema, Status

from tracer import limits
from tracer.errors import NotFoundError
from tracer.runner import jobs
from tracer.store import door, notes, runs, search
from tracer.store.filters import Filters
from tracer.web.access.guards import Request, allow
from tracer.web.threads import present, schemas, spans
from tracer.web.threads.queries import FILTERS, Include, Paging

router = Router(tags=["runs"])
Number = Annotated[int, Field(ge=0, lt=2**31)]


class FindingCounts(Schema):
    counts: dict[str, int] = Field(description="How many runs have each code, most first.")


class Tags(Schema):
    tags: list[str] = Field(max_length=2 * limits.TAGS_PER_RUN)


class NewNote(Schema):
    text: str


class NoteList(Schema):
    items: list[schemas.Note]


@router.get("/runs", auth=allow("read"), response=schemas.RunList, openapi_extra=FILTERS)
def list_runs(request: Request, paging: Query[Paging]) -> HttpResponse:
    """Runs that meet every filter, newest first."""
    page = search.find_runs(Filters.parse(request.GET), paging.after, paging.limit)
    items = [present.run_row(row) for row in door.rows(page.items)]
    return present.reply({"items": items, "next": page.next or None})


@router.get("/findings", auth=allow("read"), response=FindingCounts, openapi_extra=FILTERS)
def count_findings(request: Request) -> FindingCounts:
    """Count the findings of the runs that meet every filter."""
    return FindingCounts(counts=search.finding_counts(Filters.parse(request.GET)))


@router.get("/runs/{run_id}", auth=allow("read"), response=schemas.Run)
def read_run(request: Request, run_id: str, include: Query[Include]) -> HttpResponse:
    return present.reply(present.run(*_open(run_id), include.depth))


@router.get("/runs/{run_id}/spans/{number}", auth=allow("read"), response=schemas.SpanDetail)
def read_span(request: Request, run_id: str, number: Path[Number]) -> HttpResponse:
    """A span with its payloads, changes, attempts and source, and who last changed its input."""
    shown, place = _open(run_id)
    span = next((each for each in shown.recordings[place].spans if each.id == number), None)
    if span is None:
        raise NotFoundError(f"This run has no span {number}.")
    return present.reply(spans.detail(shown.runs[place].id, span, shown.recordings[: place + 1]))


@router.post("/runs/{run_id}/cancel", auth=allow("run"), response={204: None})
def cancel_run(request: Request, run_id: str) -> Status[None]:
    """Cancel a queued, running or waiting run, or the rest of its replay."""
    jobs.cancel(runs.get(run_id))
    return Status(204, None)


@router.put("/runs/{run_id}/tags", auth=allow("run"), response=Tags)
def set_tags(request: Request, run_id: str, body: Tags) -> Tags:
    """Replace the tags that people gave a run. Those that it was invoked with stay."""
    return Tags(tags=notes.set_tags(runs.get(run_id), body.tags))


@router.get("/runs/{run_id}/notes", auth=allow("read"), response=NoteList)
def list_notes(request: Request, run_id: str) -> HttpResponse:
    return present.reply({"items": door.notes(runs.get(run_id))})


@router.post("/runs/{run_id}/notes", auth=allow("run"), response={201: schemas.Note})
def add_note(request: Request, run_id: str, body: NewNote) -> HttpResponse:
    return present.reply(notes.add(runs.get(run_id), body.text, request.actor.name), status=201)


@router.delete("/runs/{run_id}/notes/{note_id}", auth=allow("run"), response={204: None})
def remove_note(request: Request, run_id: str, note_id: Path[Number]) -> Status[None]:
    """Remove a note of your own. An admin may remove anyone's."""
    actor = request.actor
    notes.remove(runs.get(run_id), note_id, author=None if actor.can("manage") else actor.name)
    return Status(204, None)


def _open(run_id: str) -> tuple[door.Shown, int]:
    run = runs.get(run_id)
    shown = door.open_thread(run.thread)
    return shown, shown.runs.index(run)
