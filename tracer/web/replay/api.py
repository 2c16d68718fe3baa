from django.conf import settings
from ninja import Field, Router, Schema, Status

from tracer.errors import NotFoundError
from tracer.runner import replays, stacks
from tracer.runner.bulk import checks
from tracer.store import threads
from tracer.web.access.guards import Request, allow
from tracer.web.compare.report import address
from tracer.web.replay.schemas import ReplayRequest
from tracer.web.sets.schemas import CheckReport

router = Router()


class ReplayStarted(Schema):
    id: str = Field(description="The new thread.")
    origin: str
    url: str = Field(description="The page that compares the two.")


class NewlySent(Schema):
    mask: str
    type: str
    middleware: str


class LivePreview(Schema):
    models: list[str]
    model_calls: int = Field(description="How many the original made in these runs.")
    tools: list[str] = Field(description="The tools that can be allowed to run.")
    newly_sent: list[NewlySent] = Field(description="If there are any, it needs `confirmed`.")


@router.post("/threads/{thread_id}/replay", auth=allow("run"), response={202: ReplayStarted})
def replay(request: Request, thread_id: str, asked: ReplayRequest) -> Status[ReplayStarted]:
    """Queue a replay, which is a new thread. The original is never altered."""
    thread = threads.get(thread_id)
    stack = stacks.resolve(thread, asked.edit())
    started = replays.start(thread, stack, asked.options(asked.text), request.actor.name)
    url = settings.TRACER_PUBLIC_URL + address(thread.id, started.id)
    return Status(202, ReplayStarted(id=started.id, origin=thread.id, url=url))


@router.post("/threads/{thread_id}/replay/preview", auth=allow("run"), response=LivePreview)
def preview(request: Request, thread_id: str, asked: ReplayRequest) -> replays.Preview:
    """What this replay may really call and newly send if it is live. Nothing is started."""
    thread = threads.get(thread_id)
    stack = stacks.resolve(thread, asked.edit())
    return replays.preview(thread, stack, asked.options())


@router.post("/threads/{thread_id}/matters", auth=allow("run"), response={202: CheckReport})
def start_matters(request: Request, thread_id: str) -> Status[CheckReport]:
    """Replay offline without each middleware in turn, and with each adjacent pair swapped."""
    check = checks.what_matters(threads.get(thread_id), request.actor.name)
    return Status(202, CheckReport.of(check, with_items=True))


@router.get("/threads/{thread_id}/matters", auth=allow("read"), response=CheckReport)
def get_matters(request: Request, thread_id: str) -> CheckReport:
    """The latest answer to "What matters here?"."""
    if check := checks.last_of(threads.get(thread_id)):
        return CheckReport.of(check, with_items=True)
    raise NotFoundError("Nobody has asked what matters in this thread. Post here to ask.")
