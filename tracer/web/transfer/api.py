from django.http import HttpResponse
from ninja import Field, Router, Schema
from pydantic import StrictBool

from tracer import limits
from tracer.store import threads
from tracer.store.transfer.importing import import_thread
from tracer.web.access.guards import Request, allow
from tracer.web.threads import present, schemas
from tracer.web.transfer.views import download

router = Router()

_FILE = {"description": "A thread's file.", "content": {"application/json": {"schema": {}}}}


class Export(Schema):
    replayable: StrictBool = Field(
        False, description="Keep the raw text. Takes the reveal permission."
    )
    reason: str = Field("", max_length=limits.NOTE_LENGTH, description="Needed with `replayable`.")


@router.post(
    "/threads/{thread_id}/export", auth=allow("read"), openapi_extra={"responses": {200: _FILE}}
)
def export_thread(request: Request, thread_id: str, body: Export) -> HttpResponse:
    """The thread as one file, masked unless it is to be replayable. The export is logged."""
    return download(request, threads.get(thread_id), body.replayable, body.reason)


@router.post(
    "/import", auth=allow("run"), response=schemas.Thread, openapi_extra={"requestBody": _FILE}
)
def import_file(request: Request) -> HttpResponse:
    """Store an exported file as a thread. The same file again gives the same thread."""
    return present.reply(present.thread(import_thread(request.body)))
