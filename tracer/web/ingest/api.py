from django.http import HttpRequest
from msgspec.structs import replace
from ninja import Field, Router, Schema

from tracer.recording import wire
from tracer.web.access.guards import allow
from tracer.web.ingest import sharing
from tracer.web.live import audience

router = Router()

_BYTES = {"schema": {"type": "string", "format": "binary"}}
_BODY = {"content": {"application/octet-stream": _BYTES}}


class Receipt(Schema):
    rejected: int = Field(description="Parts and events that could not be read.")
    forget: list[str] = Field(description="Threads whose earlier content must be sent again.")
    watched: bool = Field(description="Whether a page is open, so that events should come at once.")


@router.post(
    "/ingest", auth=allow("ingest"), response=Receipt, openapi_extra={"requestBody": _BODY}
)
def send_batch(request: HttpRequest) -> wire.Receipt:
    """Store a batch from `tracer.init()`. The answer comes once it is durable; a repeat is safe."""
    return replace(sharing.store(request.body), watched=audience.is_present())
