import json

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from tracer.runner import catalog, saved_stacks
from tracer.store import door, search
from tracer.store.filters import Filters
from tracer.web.access.guards import Request, needs
from tracer.web.agents import diagram, directory


@require_safe
@needs("read")
def agent_list(request: Request) -> HttpResponse:
    context = {"agents": directory.everyone(), "load_errors": catalog.load_errors()}
    return render(request, "agents/list.html", context)


@require_safe
@needs("read")
def agent_page(request: Request, name: str) -> HttpResponse:
    agent = directory.find(name)
    schema = agent.registered.context if agent.registered else None
    keys = (schema or {}).get("properties", {})
    example = {key: each.get("default", "…") for key, each in keys.items()}
    context = {
        "agent": agent,
        "diagram": diagram.svg(agent.code),
        "stacks": [each.stack for each in saved_stacks.latest() if each.stack.agent == agent.name],
        "context_example": json.dumps(example, ensure_ascii=False) if example else "",
        "rows": door.rows(search.find_runs(Filters(agent=agent.name), limit=5).items),
    }
    return render(request, "agents/page.html", context)
