"""The page of one thread's audit."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from tracer.analysis.privacy import leaks
from tracer.runner import replays
from tracer.store import threads
from tracer.store.audit import reviews
from tracer.store.audit.models import Kind
from tracer.store.audit.reveal import reveal
from tracer.store.audit.threads import Audit, Line
from tracer.web.access.guards import Request, needs
from tracer.web.audit import fixes

_PATH_ENDS = 20
"""Of a longer path, this many stops are shown from each end."""
_VALUES_A_PAGE = 200


def thread_page(request: Request) -> HttpResponse:
    thread = threads.get(request.GET["thread"])
    finished, key = replays.finished(thread), request.GET.get("entry", "")
    audit = Audit(thread)
    lines = [*audit.values, *audit.notices]
    chosen = next((line for line in lines if line.item.key == key), lines[0] if lines else None)
    place = audit.values.index(chosen) if chosen and chosen.row else 0
    start = place - place % _VALUES_A_PAGE
    end = start + _VALUES_A_PAGE
    context: dict[str, object] = {
        "thread": thread,
        "audit": audit,
        "is_live": not finished or any(run.active for run in audit.runs),
        "values": audit.values[start:end],
        "earlier": audit.values[start - _VALUES_A_PAGE] if start else None,
        "later": audit.values[end] if end < len(audit.values) else None,
        "kinds": [(kind, sum(line.item.kind == kind for line in audit.values)) for kind in Kind],
        "chosen": chosen,
    }
    if chosen:
        context |= _detail(audit, chosen)
    if thread.origin_id and (fixing := request.GET.get("fixing")):
        context["outcome"] = fixes.outcome(audit, fixing, finished=finished)
    return render(request, "audit/thread.html", context)


def _detail(audit: Audit, line: Line) -> dict[str, object]:
    path = [(stop, audit.runs[stop.run - 1], leaks.where(stop)) for stop in audit.path(line)]
    left_out = max(0, len(path) - 2 * _PATH_ENDS)
    del path[_PATH_ENDS : _PATH_ENDS + left_out]
    detail = {"path": path, "left_out": left_out, "gap_at": _PATH_ENDS}
    detail |= {"reviews": reviews.of(line.item), "run": audit.runs[line.item.run - 1]}
    if line.row:
        detail["escapes"] = leaks.places(line.row.escapes)
    if line.row and line.cause:
        detail |= {"fix": fixes.title(line.row), "no_replay": replays.why_not(audit.thread)}
    return detail


@needs("reveal")
@require_POST
def reveal_value(request: Request) -> HttpResponse:
    thread, form = threads.get(request.POST.get("thread", "")), request.POST
    value = reveal(thread, form.get("mask", ""), form.get("reason", ""), request.actor)
    return render(request, "audit/revealed.html", {"value": value})


@needs("run")
@require_POST
def try_fix(request: Request) -> HttpResponse:
    thread, key = threads.get(request.POST.get("thread", "")), request.POST.get("entry", "")
    replay = fixes.start(Audit(thread), key, request.actor.name)
    return redirect("/audit?" + urlencode({"thread": replay.id, "entry": key, "fixing": key}))
