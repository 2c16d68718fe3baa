"""Send a thread or a set to another tool."""

from ninja import Field, Query, Router, Schema

from tracer import limits
from tracer.analysis import wording
from tracer.runner.bulk import sets
from tracer.store import door, threads
from tracer.store.access import log
from tracer.store.models import storable
from tracer.web.access.guards import Request, allow
from tracer.web.outbound import pushing
from tracer.web.outbound.traces import traces

router = Router(tags=["integrations"])


class Project(Schema):
    project: str = Field("", max_length=limits.NAME_LENGTH, description="Else LANGSMITH_PROJECT.")


class Dataset(Schema):
    dataset: str = Field("", max_length=limits.NAME_LENGTH, description="Else the set's name.")


class Sent(Schema):
    count: int = Field(description="How many traces were sent, or how many examples were new.")
    message: str


@router.post("/threads/{thread_id}/langsmith", auth=allow("run"), response=Sent)
def push_thread(request: Request, thread_id: str, to: Query[Project]) -> Sent:
    """Send a thread's finished runs, masked, to a LangSmith project."""
    project = storable(to.project.strip()) or pushing.default_project()
    count = pushing.push_thread(threads.get(thread_id), project, request.actor.name)
    return Sent(
        count=count, message=f"Sent {wording.count(count, 'run')} to the project {project}."
    )


@router.post("/sets/{name}/langsmith", auth=allow("run"), response=Sent)
def push_set(request: Request, name: str, to: Query[Dataset]) -> Sent:
    """Add a set's threads, masked, to a LangSmith dataset."""
    saved = sets.get(name)
    dataset = storable(to.dataset.strip()) or saved.name
    count = pushing.push_threads(sets.members(saved), dataset, request.actor.name)
    added = wording.count(count, "example")
    return Sent(count=count, message=f"Added {added} to the dataset {dataset}.")


@router.post("/threads/{thread_id}/otlp", auth=allow("run"), response=Sent)
def forward_thread(request: Request, thread_id: str) -> Sent:
    """Send a thread to the OTLP collector now: a replay, or one from before it was configured."""
    from tracer.web.outbound import otlp  # Only a process that sends needs protobuf loaded.

    thread = threads.get(thread_id)
    finished = list(traces(door.open_thread(thread)))
    otlp.address()  # Refuses if there is no collector.
    log.append(request.actor.name, "push", thread.id, details={"to": "otlp"})
    for nodes in finished:
        otlp.send(nodes)
    sent = wording.count(len(finished), "run")
    return Sent(count=len(finished), message=f"Sent {sent} to the collector.")
