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

_STRIP = 12
"""Runs that the strip shows on each side of the selected one."""


@needs("read")
@require_safe
def page(request: Request) -> HttpResponse:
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


def _number(query: QueryDict, name: str) -> int:
    typed = query.get(name, "")
    return int(typed) if typed.isdecimal() and len(typed) < 9 else 0


def _place(report: Report, query: QueryDict) -> int:
    """The run that was asked for, or else the first that differs, or the first that was played."""
    if 1 <= _number(query, "run") <= len(report.pairing.runs):
        return _number(query, "run") - 1
    states = [pair.state for pair in report.comparison.runs]
    return next(
        (states.index(each) for each in ("different", "same", "pending") if each in states), 0
    )


def _lines(steps: Steps, selected: Row | None, query: QueryDict) -> dict[str, Any]:
    items = list(steps.folded(query.getlist("open"), selected))
    number = _number(query, "page") or (items.index(selected) // PAGE + 1 if selected else 1)
    shown = items[(number - 1) * PAGE : number * PAGE]
    return {
        "lines": [steps.line(each) if isinstance(each, Row) else each for each in shown],
        "earlier_page": number - 1,
        "later_page": number + 1 if len(items) > number * PAGE else 0,
    }


def _strip(runs: list[RunPair], place: int) -> list[tuple[int, RunPair | None]]:
    """The runs around the selected one, and the first and last. None is a gap."""
    near = range(max(0, place - _STRIP), min(len(runs), place + _STRIP + 1))
    strip: list[tuple[int, RunPair | None]] = []
    for at in sorted({0, *near, len(runs) - 1}):
        if strip and strip[-1][0] < at:
            strip.append((0, None))
        strip.append((at + 1, runs[at]))
    return strip
