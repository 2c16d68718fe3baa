"""The pages of the audit's queue, which holds the entries of all threads."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET, require_POST

from tracer.analysis.wording import count
from tracer.errors import InvalidError
from tracer.store.audit import queue, reports, reviews
from tracer.store.audit.models import Kind, State
from tracer.web.access.guards import Request, needs
from tracer.web.audit import forms, schemas
from tracer.web.audit.downloads import csv_report
from tracer.web.audit.thread_views import thread_page


@needs("read")
@require_GET
def audit_page(request: Request) -> HttpResponse:
    return thread_page(request) if "thread" in request.GET else _queue_page(request)


def _queue_page(request: Request) -> HttpResponse:
    query = forms.read(schemas.AuditPage, request.GET)
    filters, end = query.filters(), query.offset + query.limit
    counts = queue.counts(filters)
    context = {
        "filters": filters,
        "is_filtered": filters != queue.Filters(),
        "items": queue.page(filters, query.offset, query.limit),
        "first": query.offset + 1,
        "last": min(end, counts.total),
        "earlier": max(0, query.offset - query.limit) if query.offset else None,
        "later": end if end < counts.total else None,
        "types": sorted({*counts.by["type"], filters.type} - {""}),
        "agents": sorted({*counts.by["agent"], filters.agent} - {""}),
        "places": ("model", "tool", "answer", "stream"),
    }
    return render(request, "audit/queue.html", context | _tallies(counts))


def _tallies(counts: queue.Counts) -> dict[str, object]:
    return {
        "total": counts.total,
        "kinds": [(kind, counts.by["kind"][kind.code]) for kind in Kind],
        "states": [(state, counts.by["state"][state]) for state in State],
    }


@needs("review")
@require_POST
def review(request: Request) -> HttpResponse:
    if not (chosen := request.POST.getlist("item")):
        raise InvalidError("Tick at least one entry to review.")
    everywhere = "everywhere" in request.POST
    form = forms.read(schemas.NewReview, request.POST, items=chosen, everywhere=everywhere)
    who = request.actor
    done = reviews.review(form.items, form.state, form.comment, who, everywhere=form.everywhere)
    messages.success(request, f"{count(done, 'item')} marked: {form.state.label.lower()}.")
    back = request.POST.get("back", "")
    is_own = back.startswith("/audit") and url_has_allowed_host_and_scheme(back, None)
    return redirect(back if is_own else "/audit")


@needs("review")
@require_GET
def printable_report(request: Request) -> HttpResponse:
    filters = forms.read(schemas.AuditFilters, request.GET).filters()
    report = reports.printable(filters, request.actor)
    context = {"filters": filters, "lines": report.lines, "made": timezone.now()}
    return render(request, "audit/report.html", context | _tallies(report.counts))


@needs("review")
@require_GET
def download_report(request: Request) -> HttpResponse:
    return csv_report(forms.read(schemas.AuditFilters, request.GET).filters(), request.actor)
