"""A run's page, whole or in parts."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from tracer.errors import NotFoundError
from tracer.store import runs, threads
from tracer.store.models import Run
from tracer.web.access.guards import Request, needs
from tracer.web.numbers import number, numbers
from tracer.web.rendering.stamps import Stamps
from tracer.web.run.conversation import Conversation
from tracer.web.run.detail import Detail
from tracer.web.run.page import Page
from tracer.web.run.place import TABS, Place
from tracer.web.run.tree import Tree

PARTS = ("head", "tree", "side")


@require_safe
@needs("read")
def run_page(request: Request, run_id: str) -> HttpResponse:
    try:
        run = runs.get(run_id)
    except NotFoundError as missing:
        # People paste either kind of id.
        try:
            run = threads.runs(threads.get(run_id))[-1]
        except (NotFoundError, IndexError):
            raise missing from None
    if run.id != run_id:
        return _go_to(run, request)
    return render(request, "run/page.html", _context(request, Page(run), set(PARTS)))


@require_safe
@needs("read")
def run_parts(request: Request, run_id: str) -> HttpResponse:
    """The parts that are asked for, and the head and tree if the thread has changed since."""
    page = Page(runs.get(run_id))
    parts = set(PARTS) & set(request.GET.get("parts", ",".join(PARTS)).split(","))
    if request.GET.get("version") != page.version:
        parts |= {"head", "tree"}
    if not parts:
        return HttpResponse(status=204)
    return render(request, "run/parts.html", _context(request, page, parts))


@require_safe
@needs("read")
def thread_page(request: Request, thread_id: str) -> HttpResponse:
    """The thread's last run, or the one that `run` numbers."""
    every, wanted = threads.runs(threads.get(thread_id)), number(request.GET, "run")
    found = [run for run in every if wanted in (None, run.number)]
    if not found:
        raise NotFoundError(f"This thread has no run {wanted}." if wanted else "It has no run yet.")
    return _go_to(found[-1], request)


def _go_to(run: Run, request: Request) -> HttpResponse:
    query = request.GET.copy()
    query.pop("run", None)
    return redirect(f"/runs/{run.id}?{query.urlencode()}".removesuffix("?"))


def _context(request: Request, page: Page, parts: set[str]) -> dict[str, Any]:
    place = Place.parse(request.GET)
    stamps = Stamps(request.GET.get("kept", "").split("."), page.secrets)
    context: dict[str, Any] = {"page": page, "place": place, "parts": parts, "stamps": stamps}
    if "tree" in parts:
        tree = Tree(page.recording, page.row, place, stamps)
        context["chunks"] = tree.chunks(numbers(request.GET, "chunks"))
    if "side" in parts:
        if span := next((each for each in page.recording.spans if each.id == place.span), None):
            context |= {"detail": Detail(span, page.so_far, place.page), "tabs": TABS}
        else:
            context["conversation"] = Conversation(page.shown.runs, page.so_far, place.page)
    return context
