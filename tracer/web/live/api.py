from typing import Annotated

from django.http import HttpRequest
from ninja import Field, Router, Schema, Status

from tracer.store.signals import Changed
from tracer.web.access.guards import allow
from tracer.web.live import wakeups

router = Router()

Id = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]


class Wake(Schema):
    thread: Id
    run: Id


@router.post("/wake", auth=allow("ingest"), response={204: None})
def wake(request: HttpRequest, body: Wake) -> Status[None]:
    """Tell open pages that a run changed. Workers call this when they settle one."""
    wakeups.wake([Changed(body.thread, body.run, ended=True)])
    return Status(204, None)
