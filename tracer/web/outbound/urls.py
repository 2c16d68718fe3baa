from django.http import HttpResponseRedirect
from django.urls import path

from tracer.store import runs
from tracer.web.access.guards import Request, needs
from tracer.web.outbound import pushing


@needs("read")
def open_in_langsmith(request: Request, run_id: str) -> HttpResponseRedirect:
    return HttpResponseRedirect(pushing.trace_url(runs.get(run_id)))


urlpatterns = [path("runs/<run_id>/langsmith", open_in_langsmith)]
