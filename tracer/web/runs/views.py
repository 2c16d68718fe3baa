from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from tracer.runner import catalog
from tracer.store import door, losses, search, stats
from tracer.store.filters import Filters
from tracer.store.models import Run
from tracer.web.access.guards import Request, needs
from tracer.web.runs import choices


@require_safe
@needs("read")
def run_list(request: Request) -> HttpResponse:
    """The whole page, or for htmx only the results."""
    filters, after = Filters.parse(request.GET), request.GET.get("after", "")
    page = search.find_runs(filters, after)
    counts = search.finding_counts(filters)
    if filters.finding:
        counts.setdefault(filters.finding, 0)
    context: dict[str, Any] = {
        "filters": filters,
        "query": filters.query(),
        "applied": list(choices.applied(filters)),
        "findings": [
            (code, count, filters.query(finding="" if code == filters.finding else code))
            for code, count in counts.items()
        ],
        "rows": door.rows(page.items),
        "after": after,
        "next": page.next,
        "first_run": not page.items and not Run.objects.exists(),
        "losses": losses.total(),
        "load_errors": catalog.load_errors(),
    }
    if "HX-Request" in request.headers:
        return render(request, "runs/results.html", context)
    agents = catalog.agents()
    names = sorted({*stats.agents(), *(agent.name for agent in agents)})
    context |= {
        "agents": agents,
        "main_fields": choices.main_fields(filters, names),
        "more_fields": choices.more_fields(filters),
    }
    return render(request, "runs/page.html", context)
