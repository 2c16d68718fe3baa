from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_http_methods

from tracer import limits
from tracer.errors import InvalidError
from tracer.store import threads
from tracer.store.models import Thread
from tracer.store.transfer.exporting import export
from tracer.store.transfer.importing import import_thread
from tracer.web.access.guards import Request, needs


def download(request: Request, thread: Thread, replayable: bool, reason: str) -> HttpResponse:
    data = export(thread, request.actor, replayable=replayable, reason=reason)
    name = f"thread-{thread.id[:8]}-{'raw' if replayable else 'masked'}.json"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(data, content_type="application/json", headers=headers)


@needs("read")
@require_http_methods(["GET", "POST"])
def export_page(request: Request, thread_id: str) -> HttpResponse:
    thread, error = threads.get(thread_id), ""
    if request.method == "POST":
        replayable, reason = "replayable" in request.POST, request.POST.get("reason", "")
        try:
            return download(request, thread, replayable, reason)
        except InvalidError as refusal:
            error = refusal.message
    context = {"thread": thread, "error": error, "longest": limits.NOTE_LENGTH}
    return render(request, "transfer/export.html", context, status=422 if error else 200)


@needs("run")
@require_http_methods(["GET", "POST"])
def import_page(request: Request) -> HttpResponse:
    error = ""
    if request.method == "POST":
        try:
            if "file" not in request.FILES:
                raise InvalidError("Choose a file.")
            thread = import_thread(request.FILES.getlist("file")[0].read())
        except InvalidError as refusal:
            error = refusal.message
        else:
            messages.success(request, "The thread is imported.")
            return redirect(f"/threads/{thread.id}")
    context = {"error": error, "most": limits.IMPORT_BYTES // limits.MIB}
    return render(request, "transfer/import.html", context, status=422 if error else 200)
