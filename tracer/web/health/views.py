"""Probes for orchestrators, and metrics in Prometheus's text format."""

from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe

from tracer.runner import catalog, jobs
from tracer.store import losses, stats
from tracer.web.access.guards import needs


@require_safe
def ready(request: HttpRequest) -> HttpResponse:
    """200 once this process, the database and a worker can all do their work."""
    if catalog.worker_ready():
        return JsonResponse({"status": "ready"})
    return JsonResponse({"status": "waiting for a worker"}, status=503)


@require_safe
def alive(request: HttpRequest) -> HttpResponse:
    """200 while this process can reach the database. Recording needs no worker."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return JsonResponse({"status": "alive"})


@needs("read")
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    lost = losses.total()
    readings = [
        ("queue_depth", "gauge", "Runs that wait for a worker.", jobs.queue_depth()),
        ("worker_ready", "gauge", "1 if a worker is up.", int(catalog.worker_ready())),
        ("ingest_lag_seconds", "gauge", "How late recordings arrive.", stats.ingest_lag()),
        ("dropped_events_total", "counter", "Events that senders gave up.", lost.dropped),
        ("rejected_events_total", "counter", "Events that could not be read.", lost.rejected),
    ]
    text = "".join(
        f"# HELP tracer_{name} {meaning}\n# TYPE tracer_{name} {kind}\ntracer_{name} {value}\n"
        for name, kind, meaning, value in readings
    )
    return HttpResponse(text, content_type="text/plain; version=0.0.4; charset=utf-8")
