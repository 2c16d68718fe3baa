"""The pages of sets."""

from collections import Counter

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from tracer.errors import RefusalError
from tracer.runner import catalog, stacks
from tracer.runner.bulk import checks, sets
from tracer.runner.bulk.plans import Plan
from tracer.store.filters import Filters
from tracer.web.access.guards import Request, needs
from tracer.web.outbound import pushing
from tracer.web.replay.forms import options_from
from tracer.web.sets.listing import openings, page_of
from tracer.web.sets.schemas import check_url
from tracer.web.stacks.editor import Editor
from tracer.web.stacks.pages import is_submitted, render_editor


@needs("read")
@require_http_methods(["GET", "POST"])
def index(request: Request) -> HttpResponse:
    if request.method == "POST":
        request.actor.require("run")
        return _save(request)
    context = {"sets": sets.saved(), "checks": checks.recent(), "agents": catalog.agents()}
    return render(request, "sets/index.html", context)


@needs("read")
@require_safe
def detail(request: Request, name: str) -> HttpResponse:
    saved = sets.get(name)
    page = page_of(sets.members(saved), request)
    first_runs = openings(page)
    context = {
        "set": saved,
        "page": page,
        "members": [(thread, first_runs.get(thread.id)) for thread in page],
        "checks": checks.recent(saved, limit=5),
        "langsmith": pushing.configured(),
    }
    return render(request, "sets/detail.html", context)


@needs("run")
@require_POST
def remove(request: Request, name: str) -> HttpResponse:
    """Take a thread out of a set, or without one, delete the set."""
    saved = sets.get(name)
    if "thread" in request.POST:
        saved.threads.remove(*sets.picked(request.POST.getlist("thread")))
        return redirect("set", saved.name)
    saved.delete()
    messages.success(request, "The set is deleted. Its threads stay.")
    return redirect("sets")


@needs("run")
@require_http_methods(["GET", "POST"])
def replay(request: Request, name: str) -> HttpResponse:
    saved = sets.get(name)
    base = stacks.edited(stacks.own(saved.agent), stacks.Edit(request.GET.get("stack", "")))
    editor, refusal, options = Editor(base), None, options_from(request.POST)
    if request.method == "POST":
        editor.read(request.POST)
    if is_submitted(request) and (stack := editor.checked()):
        try:
            threads, plan = list(sets.members(saved)), Plan(stack, options=options)
            return redirect(check_url(checks.start(threads, plan, request.actor.name, saved)))
        except RefusalError as error:
            refusal = error
    context = {"set": saved, "size": saved.threads.count(), "options": options}
    return render_editor(request, "sets/replay.html", editor, refusal, **context)


def _save(request: Request) -> HttpResponse:
    form = request.POST
    ids, name, agent = form.getlist("thread"), form.get("name", ""), form.get("agent", "")
    filters = Filters.parse(
        QueryDict(form.get("filters", "")).dict() | ({"agent": agent} if agent else {})
    )
    found = sets.picked(ids) if ids else sets.matching(filters)
    try:
        saved = sets.save(name, sets.of_one_agent(found, agent), request.actor.name)
    except RefusalError as refusal:
        agents = Counter(thread.agent for thread in found).most_common()
        context = {"refusal": refusal, "name": name, "ids": ids, "agents": agents}
        # Ticking threads of several agents is no fault: the page only asks which one is meant.
        status = 200 if "agent" in refusal.fields else refusal.status
        return render(request, "sets/save.html", context, status=status)
    return redirect("set", saved.name)
