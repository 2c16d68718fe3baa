"""The report as a file, for the page and the API alike."""

from django.http import HttpResponse

from tracer.store.access.roles import Actor
from tracer.store.audit import queue, reports


def csv_report(filters: queue.Filters, actor: Actor) -> HttpResponse:
    period = "".join(f"-{day}" for day in (filters.since, filters.until) if day)
    headers = {"Content-Disposition": f'attachment; filename="audit{period}.csv"'}
    body = reports.as_csv(filters, actor)
    return HttpResponse(body, content_type="text/csv; charset=utf-8", headers=headers)
