from typing import Any

from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from tracer.analysis.compare.alignment import Row
from tracer.analysis.compare.comparison import RunPair
from tracer.web.access.guards import Request, needs
from tracer.web.compare.detail import Detail
from tracer.web.compare.report import Report
from tracer.web.compare.steps import PAGE, Steps
from tracer.web.numbers import number
from tracer.web.rendering import strips

_STRIP = 12
"""Runs that the strip shows on each side of the selected one."""


@needs("read")
@require_safe
def compare_page(request: Request) -> HttpResponse:
    a, b = request.GET.get("a", ""), request.GET.get("b", "")
    if not (a.strip() and b.strip()):
        return render(request, "compare/choose.html", {"a": a, "b": b})
    report = Report(a, b)
    steps = Steps(report, _place(report, request.GET))
    key = request.GET.get("step")
    selected = steps.first_difference() if key is None else steps.find(key)
    context: dict[str, Any] = {
        "report": report,
        "place": steps.place + 1,
        "detail": Detail(report, steps.place, steps.line(selected) if selected else None),
    }
    if request.headers.get("HX-Target") == "detail":
        return render(request, "compare/detail.html", context)
    context |= _lines(steps, selected, request.GET)
    context["strip"] = _strip(report.comparison.runs, steps.place)
    context["pair"] = report.comparison.runs[steps.place]
    return render(request, "compare/page.html", context)


def _place(report: Report, query: QueryDict) -> int:
    """The run that was asked for, or else the first that differs, or the first that was played."""
    if (asked := number(query, "run")) and asked <= len(report.pairing.runs):
        return asked - 1
    states = [pair.state for pair in report.comparison.runs]
    return next(
        (states.index(each) for each in ("different", "same", "pending") if each in states), 0
    )


def _lines(steps: Steps, selected: Row | None, query: QueryDict) -> dict[str, Any]:
    items = list(steps.folded(query.getlist("open"), selected))
    page = number(query, "page") or (items.index(selected) // PAGE + 1 if selected else 1)
    shown = items[(page - 1) * PAGE : page * PAGE]
    return {
        "lines": [steps.line(each) if isinstance(each, Row) else each for each in shown],
        "earlier_page": page - 1,
        "later_page": page + 1 if len(items) > page * PAGE else 0,
    }


def _strip(runs: list[RunPair], place: int) -> list[tuple[int, RunPair | None]]:
    """Each run with its place, from 1. None is a gap."""
    places = strips.places(len(runs), place, _STRIP)
    return [(0, None) if at is None else (at + 1, runs[at]) for at in places]
