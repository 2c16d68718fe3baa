"""The page that erases every thread that holds a value: find first, then confirm."""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from tracer import limits
from tracer.analysis.wording import count, listed
from tracer.errors import InvalidError
from tracer.runner import erasing
from tracer.store import erasure, keys, masking, threads
from tracer.store.audit.reveal import secret_behind
from tracer.store.models import Thread
from tracer.store.sealing import seal_text, unseal_text
from tracer.web.access.guards import Request, needs

_COOKIE = "tracer_erasing"
"""The sealed value, until the confirmation needs it to keep it out of the log."""
_PATH = "/audit/erase"


@needs("manage")
@require_http_methods(["GET", "POST"])
def find(request: Request) -> HttpResponse:
    """The value is typed, or named by a thread and a mask. No page repeats it."""
    if request.method == "GET":
        return render(request, "audit/erase.html")
    form = request.POST
    value = form.get("value", "")
    if "mask" in form:
        masks = masking.current(threads.get(form.get("thread", "")))
        value = secret_behind(form["mask"], masks).value
    try:
        holders = erasure.threads_holding(value)
    except InvalidError as refusal:
        return render(request, "audit/erase.html", {"problem": refusal.message}, status=422)
    holders.sort(key=lambda thread: thread.updated, reverse=True)
    search = keys.fingerprint(value.strip())
    saved = {"stacks": erasing.stacks_holding(value), "checks": erasing.checks_holding(value)}
    page = render(request, "audit/erase.html", {"holders": holders, "search": search, **saved})
    sealed = urlsafe_b64encode(seal_text(None, value.strip())).decode()
    page.set_signed_cookie(_COOKIE, sealed, path=_PATH, httponly=True, samesite="Strict")
    return page


@needs("manage")
@require_POST
def erase(request: Request) -> HttpResponse:
    ids = re.findall("[0-9a-f]{32}", request.POST.get("threads", ""))
    value = unseal_text(None, urlsafe_b64decode(request.get_signed_cookie(_COOKIE, "") or ""))
    reason = erasure.without_value(request.POST.get("reason", "").strip(), value)
    reason = reason[: limits.NOTE_LENGTH]
    # Another tab may have searched since, and what it found has not been confirmed.
    is_confirmed = value and request.POST.get("search") == keys.fingerprint(value)
    stacks = erasing.erase(value, request.actor.name, reason) if is_confirmed else []
    erased = erasure.erase(Thread.objects.in_bulk(ids).values(), request.actor.name, reason)
    messages.success(request, f"Erased {listed([count(len(erased), 'thread'), *stacks])}.")
    page = redirect(_PATH)
    page.delete_cookie(_COOKIE, _PATH)
    return page
