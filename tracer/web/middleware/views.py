import json

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from tracer.store import stats
from tracer.store.filters import Filters
from tracer.web.access.guards import Request, needs
from tracer.web.middleware import usage
from tracer.web.middleware.charts import charts

_RANGES = {"24h": "24 hours", "7d": "7 days", "30d": "30 days", "365d": "Year"}


@require_safe
@needs("read")
def middleware_page(request: Request) -> HttpResponse:
    """The whole page, or for htmx only the figures."""
    filters = Filters.parse(request.GET)
    measured = usage.measure(filters)
    total = measured.total
    since, until = total.since.isoformat(), total.until.isoformat() if filters.until else ""
    costs = [model.cost for model in total.models if model.cost is not None]
    context = {
        "filters": filters,
        "total": total,
        "runs": f"/?{Filters(agent=filters.agent, since=since, until=until).query()}",
        "calls": sum(model.calls for model in total.models),
        "tokens": sum(model.tokens for model in total.models),
        "cost": sum(costs) if costs else None,
        "most_own_us": max((hook.own_us for hook in total.hooks), default=0) or 1,
        "steps": json.dumps([[s.since.timestamp(), s.until.timestamp()] for s in measured.series]),
        "charts": [(chart, json.dumps(chart.series)) for chart in charts(measured)],
    }
    if "HX-Request" in request.headers:
        return render(request, "middleware/figures.html", context)
    chosen = filters.since or usage.DEFAULT_RANGE
    context |= {
        "chosen": chosen,
        "ranges": _RANGES if chosen in _RANGES else _RANGES | {chosen: f"Since {chosen}"},
        "agents": sorted({*stats.agents(), filters.agent} - {""}),
    }
    return render(request, "middleware/page.html", context)
