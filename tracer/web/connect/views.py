from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from tracer.runner import catalog
from tracer.store import door
from tracer.store.models import Run
from tracer.web.access.guards import Request, needs

RECORD = """\
import tracer
from langchain.agents import create_agent

tracer.init()  # before the agent is built

agent = create_agent(model, tools, middleware=[...], name="my-agent")
agent.invoke({"messages": [{"role": "user", "content": "Hello"}]})
"""
REGISTER = """\
@tracer.agent("my-agent")
def my_agent():
    return create_agent(model, tools, middleware=[...])
"""
_RECENT_RUNS = 200


@require_safe
@needs("read")
def connect(request: Request) -> HttpResponse:
    recent = Run.objects.select_related("thread").order_by("-started")[:_RECENT_RUNS]
    context = {
        "record": RECORD,
        "register": REGISTER,
        "address": request.build_absolute_uri("/").rstrip("/"),
        "latest": door.rows([run for run in recent if run.thread.outside][:1]),
        "agents": catalog.agents(),
        "load_errors": catalog.load_errors(),
    }
    return render(request, "connect/page.html", context)
