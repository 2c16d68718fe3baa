"""What a person can do from a run's page."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from tracer.errors import ConflictError
from tracer.runner import checking, jobs
from tracer.store import notes, runs, threads
from tracer.store.models import Run
from tracer.web.access.guards import Request, needs
from tracer.web.numbers import number
from tracer.web.run.approval import decision_from
from tracer.web.run.page import Page


@require_POST
@needs("run")
def send(request: Request, thread_id: str = "") -> HttpResponse:
    """Continue a thread, or start one with the form's agent."""
    thread = threads.get(thread_id) if thread_id else None
    form = request.POST
    context = form.get("context", "").strip()
    run = jobs.send(
        form.get("agent", ""),
        form.get("text", "").replace("\r\n", "\n"),
        thread=thread,
        stack=form.get("stack"),
        context=checking.parsed(context, "The context") if context else None,
        author=request.actor.name,
    )
    return _open(request, run)


@require_POST
@needs("run")
def decide(request: Request, run_id: str) -> HttpResponse:
    page = Page(runs.get(run_id))
    if not page.approvals:
        raise ConflictError("This run is no longer waiting: someone has decided or cancelled it.")
    decision = decision_from(request.POST, page.approvals)
    return _open(request, jobs.resume(page.thread, decision, request.actor.name))


@require_POST
@needs("run")
def cancel(request: Request, run_id: str) -> HttpResponse:
    jobs.cancel(run := runs.get(run_id))
    return _stay(request, run)


@require_POST
@needs("run")
def annotate(request: Request, run_id: str) -> HttpResponse:
    """Add or remove one note or tag."""
    run, actor, form = runs.get(run_id), request.actor, request.POST
    if "tag" in form:
        notes.tag(run, form.get("tag", ""))
    elif "untag" in form:
        notes.untag(run, form.get("untag", ""))
    elif (note := number(form, "remove")) is not None:
        notes.remove(run, note, author=None if actor.can("manage") else actor.name)
    else:
        notes.add(run, form.get("note", ""), actor.name)
    return _stay(request, run)


def _open(request: Request, run: Run) -> HttpResponse:
    """Forms are sent by htmx, so that a refusal leaves what was typed in place."""
    if "HX-Request" in request.headers:
        return HttpResponse(status=204, headers={"HX-Redirect": f"/runs/{run.id}"})
    return redirect(f"/runs/{run.id}")


def _stay(request: Request, run: Run) -> HttpResponse:
    return HttpResponse(status=204) if "HX-Request" in request.headers else _open(request, run)
