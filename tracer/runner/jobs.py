"""Starts, continues, resumes and cancels threads. Each function returns once the job is queued."""

from typing import Any

from django.db import transaction
from msgspec.structs import replace

from tracer import limits
from tracer.errors import ConflictError, InvalidError, TooLargeError
from tracer.runner import (
    approvals,
    catalog,
    checking,
    launches,
    queue,
    saved_stacks,
    stacks,
    unmasking,
)
from tracer.runner.models import Job
from tracer.runner.orders import Order, Stack
from tracer.store import masking, raw, runs, threads
from tracer.store.models import Run, Status, Thread

CANCELLED = "Cancelled on request."
_OUTSIDE = "This thread was recorded in another program, so it goes on there."


def send(
    agent: str,
    text: str,
    *,
    thread: Thread | None = None,
    stack: Stack | str | None = None,
    context: dict[str, Any] | None = None,
    author: str,
) -> Run:
    """Queue a message. A thread keeps its last stack and context unless new ones are given."""
    found = catalog.agent(agent or (thread.agent if thread else ""))
    check_text(text)
    if isinstance(stack, str):
        stack = saved_stacks.get(stack) if stack.strip() else None
    with transaction.atomic():
        thread = _locked(thread) if thread else threads.create(found.name)
        if thread.agent != found.name:
            raise ConflictError(f"This thread belongs to {thread.agent}, not to {found.name}.")
        if reason := why_closed(thread):
            raise ConflictError(reason)
        last = queue.last_order(thread)
        if stack := stack or last.stack:
            stack = stacks.checked(replace(stack, agent=found.name))
        context = last.context if context is None else context
        _check_context(found, context)
        run = launches.open_run(thread, stack, author, text)
        queue.add(run, Order(stack, text, context=context))
    return run


def resume(thread: Thread, decision: Any, author: str) -> Run:
    """Queue a decision: "approve", "reject", or JSON as `approvals.resume_value` reads it."""
    if decision is None or decision == "":
        raise InvalidError("Give a decision.", {"decision": "This is required."})
    checking.bounded(decision, "A decision")
    with transaction.atomic():
        thread = _locked(thread)
        if thread.outside:
            raise ConflictError(_OUTSIDE)
        last = _last_run(thread)
        if last is None or last.status != Status.WAITING:
            raise ConflictError("This thread is not waiting for a decision.")
        if thread.origin_id and busy(thread):
            raise ConflictError("This replay is still running. Decide when it has stopped.")
        decision = unmasked(decision, thread)
        if waiting := approvals.asked(raw.Reader([last]).recordings[0]):
            approvals.resume_value(waiting, decision)
        run = launches.open_run(thread, launches.stack(last), author)
        queue.add(run, replace(queue.last_order(thread), text="", decision=decision))
    return run


def cancel(run: Run) -> None:
    """Cancel a queued, running or waiting run, or the rest of the replay that it belongs to."""
    with transaction.atomic():
        thread = _locked(run.thread)
        run.refresh_from_db()
        if thread.outside:
            raise ConflictError("This run belongs to another program, which alone can stop it.")
        jobs = queue.unfinished().filter(thread=thread)
        job = (jobs if thread.origin_id else jobs.filter(run=run)).first()
        if job and (thread.origin_id or run.active):
            Job.objects.filter(id=job.id).update(cancelled=True)
            if Job.objects.filter(id=job.id, state=queue.QUEUED).update(state=queue.DONE):
                runs.settle(job.run_id, Status.CANCELLED, CANCELLED)
        elif run.status == Status.WAITING and run == _last_run(thread):
            runs.settle(run.id, Status.CANCELLED, CANCELLED)
        else:
            raise ConflictError(f"This run has ended already: it is {run.status}.")


def why_closed(thread: Thread) -> str:
    """Why the thread takes no message now; empty if it does."""
    if thread.origin_id:
        return "A replay takes no new messages. Replay again, with that run's message edited."
    if thread.outside:
        return _OUTSIDE
    last = _last_run(thread)
    if last and last.status == Status.WAITING:
        return "This thread is waiting for a decision. Decide, or cancel its run, first."
    return ""


def busy(thread: Thread) -> bool:
    """Whether workers still have something to do in this thread."""
    return queue.unfinished().filter(thread=thread).exists()


def queue_depth() -> int:
    return Job.objects.filter(state=queue.QUEUED).count()


def unmasked(value: Any, thread: Thread) -> Any:
    return unmasking.value(value, masking.current(thread).secrets)


def check_text(text: str) -> None:
    if not text.strip():
        raise InvalidError("The message is empty.", {"text": "Type a message."})
    if len(text) > limits.MESSAGE_LENGTH:
        raise TooLargeError(f"A message has {limits.MESSAGE_LENGTH:,} characters at most.")


def _check_context(agent: catalog.Agent, context: Any) -> None:
    """As in LangChain, a run may have no context at all."""
    if checking.bounded(context, "The context") is None:
        return
    schema = agent.context or {"type": "object"}
    if "properties" in schema:  # A misspelt key must not leave a default in force.
        schema = {"additionalProperties": False} | schema
    if problems := checking.problems(schema, context):
        detail = " ".join(f"{name}: {problem}".lstrip(": ") for name, problem in problems.items())
        raise InvalidError(f"The context does not fit {agent.name}. {detail}", {"context": detail})


def _locked(thread: Thread) -> Thread:
    return threads.lock([thread.id]).get(thread.id) or threads.get(thread.id)


def _last_run(thread: Thread) -> Run | None:
    return thread.own_runs.order_by("number").last()
