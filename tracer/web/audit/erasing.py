"""The page that erases every thread that holds a value: find first, then confirm."""

import re

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from tracer import limits
from tracer.analysis.wording import count
from tracer.errors import InvalidError
from tracer.store import erasure, masking, threads
from tracer.store.audit.reveal import secret_behind
from tracer.store.models import Thread
from tracer.web.access.guards import Request, needs


@needs("manage")
@require_http_methods(["GET", "POST"])
@never_cache
def find(request: Request) -> HttpResponse:
    """The value is typed, or named by a thread and a mask. No page repeats it."""
    if request.method == "GET":
        return render(request, "audit/erase.html")
    form = request.POST
    value = form.get("value", "")
    if "mask" in form:
        value = secret_behind(
            form["mask"], masking.current(threads.get(form.get("thread", "")))
        ).value
    try:
        holders = erasure.threads_holding(value)
    except InvalidError as refusal:
        return render(request, "audit/erase.html", {"problem": refusal.message}, status=422)
    holders.sort(key=lambda thread: thread.updated, reverse=True)
    return render(request, "audit/erase.html", {"holders": holders, "searched": True})


@needs("manage")
@require_POST
def erase(request: Request) -> HttpResponse:
    ids = re.findall("[0-9a-f]{32}", request.POST.get("threads", ""))
    reason = request.POST.get("reason", "").strip()[: limits.NOTE_LENGTH]
    erased = erasure.erase(Thread.objects.in_bulk(ids).values(), request.actor.name, reason)
    messages.success(request, f"Erased {count(len(erased), 'thread')}.")
    return redirect("/audit/erase")
