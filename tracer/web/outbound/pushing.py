"""Talks to the LangSmith that the server's own environment names, and to no other."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING
from urllib.parse import quote

from tracer import environment
from tracer.errors import ConflictError, NotFoundError
from tracer.store import door
from tracer.store.access import log
from tracer.store.models import Run, Thread
from tracer.web.outbound import langsmith_runs
from tracer.web.outbound.traces import DestinationError, traces

if TYPE_CHECKING:
    from langsmith import Client

_EXAMPLES_A_REQUEST = 100


def configured() -> bool:
    return bool(environment.text("LANGSMITH_API_KEY") or environment.text("LANGCHAIN_API_KEY"))


def default_project() -> str:
    return environment.text("LANGSMITH_PROJECT", "tracer")


def push_thread(thread: Thread, project: str, actor: str) -> int:
    """Send each finished run as a trace. Returns how many there were."""
    shown = door.open_thread(thread)
    finished = list(traces(shown))
    failures: list[Exception] = []  # Ingestion only logs its errors, and reports them here.
    with _client(failures.append) as client:
        if not finished:
            raise ConflictError("This thread has no finished run to send.")
        log.append(actor, "push", thread.id, details={"project": shown.text(project)})
        # A request a run: LangSmith turns down the whole of one that repeats an id.
        for nodes in finished:
            client.batch_ingest_runs(create=list(langsmith_runs.runs(nodes, project)))
            if failures:
                raise _refusal(failures[0])
    return len(finished)


def push_threads(threads: Iterable[Thread], dataset: str, actor: str) -> int:
    """Add an example for each thread, unless the dataset has it. Returns how many were added."""
    added = 0
    with _client() as client:
        log.append(actor, "push", dataset, details={"dataset": dataset})
        if client.has_dataset(dataset_name=dataset):
            id_ = client.read_dataset(dataset_name=dataset).id
        else:
            id_ = client.create_dataset(dataset, description="Masked threads from Tracer.").id
        present = {each.id for each in client.list_examples(dataset_id=id_)}
        examples = (langsmith_runs.example(door.open_thread(each), str(id_)) for each in threads)
        new = (each for each in examples if each and each["id"] not in present)
        while batch := list(islice(new, _EXAMPLES_A_REQUEST)):
            client.create_examples(dataset_id=id_, examples=batch)
            added += len(batch)
    return added


def trace_url(run: Run) -> str:
    """The page of a run that LangSmith traced too. Only LangSmith knows its project's id."""
    shown = door.open_thread(run.thread)
    start = shown.recording(run).start
    if start is None or start.langsmith is None:
        raise NotFoundError("LangSmith tracing was off in this run.")
    _, project, trace = start.langsmith
    if not configured():
        raise ConflictError(
            shown.text(f"This run is trace {trace} in the LangSmith project {project}. ")
            + "To go straight there, set LANGSMITH_API_KEY on Tracer's server."
        )
    with _client() as client:
        return f"{client.read_project(project_name=project).url}/r/{quote(trace, safe='')}"


@contextmanager
def _client(on_failure: Callable[[Exception], None] | None = None) -> Iterator[Client]:
    if not configured():
        raise ConflictError("LangSmith is not configured. Set LANGSMITH_API_KEY on the server.")
    import langsmith  # Most servers never need it, and it is large.

    client = langsmith.Client(
        auto_batch_tracing=False,
        omit_traced_runtime_info=True,
        tracing_sampling_rate=1,
        tracing_error_callback=on_failure,
    )
    try:
        yield client
    except langsmith.utils.LangSmithError as error:
        raise _refusal(error) from None
    finally:
        client.close()


def _refusal(error: Exception) -> DestinationError:
    """The class says what went wrong. The message can hold a part of the key."""
    cause = type(error).__name__.removeprefix("LangSmith")
    advice = "Check LANGSMITH_ENDPOINT and LANGSMITH_API_KEY on the server."
    return DestinationError(f"LangSmith did not take the request ({cause}). {advice}")
