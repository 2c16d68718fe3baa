from collections import Counter
from collections.abc import Iterable

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from tracer.errors import RefusalError
from tracer.runner import catalog, stacks
from tracer.runner.bulk import checks, sets
from tracer.runner.bulk.models import Outcome
from tracer.runner.bulk.plans import Plan
from tracer.store import door
from tracer.store.filters import Filters
from tracer.store.models import Run, Thread, storable
from tracer.web.access.guards import Request, needs
from tracer.web.outbound import pushing
from tracer.web.replay.forms import options_from
from tracer.web.sets.schemas import check_url
from tracer.web.stacks.editor import Editor
from tracer.web.stacks.pages import is_submitted, render_editor

_PAGE = 50
_ALWAYS_COUNTED = (
    Outcome.UNCHANGED,
    Outcome.CHANGED,
    Outcome.DIVERGED,
    Outcome.BLOCKED,
    Outcome.LEAKING,
)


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
    page = Paginator(sets.members(saved), _PAGE).get_page(request.GET.get("page"))
    openings = _openings(page)
    context = {
        "set": saved,
        "page": page,
        "members": [(thread, openings.get(thread.id)) for thread in page],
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


@needs("read")
@require_safe
def check_page(request: Request, check_id: str) -> HttpResponse:
    check = checks.get(check_id)
    progress = checks.progress(check)
    trials = checks.trials(check)
    if outcome := request.GET.get("outcome"):
        trials = trials.filter(outcome=storable(outcome))
    if "middleware" in request.GET:
        trials = trials.filter(middleware=storable(request.GET.get("middleware", "")))
    page = Paginator(trials.select_related("thread"), _PAGE).get_page(request.GET.get("page"))
    openings = _openings(trial.thread for trial in page)
    others = [each for each in Outcome if progress.counts[each] and each != Outcome.PENDING]
    context = {
        "check": check,
        "progress": progress,
        "counts": {each: progress.counts[each] for each in (*_ALWAYS_COUNTED, *others)}.items(),
        "causes": checks.causes(check),
        "page": page,
        "trials": [(trial, openings.get(trial.thread_id)) for trial in page],
    }
    return render(request, "sets/check.html", context)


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


def _openings(threads: Iterable[Thread]) -> dict[str, door.RunRow]:
    """Each thread's own first run, by which a person knows it."""
    wanted = list(threads)
    numbers = {thread.inherited + 1 for thread in wanted}
    runs = Run.objects.filter(thread__in=wanted, number__in=numbers).order_by("-number")
    return {row.run.thread_id: row for row in door.rows(runs)}
