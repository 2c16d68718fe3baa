"""Starts replays, and says beforehand and afterwards what they do."""

from dataclasses import dataclass

from django.db import transaction
from msgspec.structs import replace

from tracer.errors import ConflictError, InvalidError, RefusalError
from tracer.recording.spans import Span
from tracer.runner import catalog, jobs, launches, queue, replay_options, stacks, unmasking
from tracer.runner.catalog import listed
from tracer.runner.exposure import Exposure, KeptValue
from tracer.runner.models import Launch
from tracer.runner.orders import Options as Options
from tracer.runner.orders import Order, Stack
from tracer.runner.turns import Turn, missed, obstacle, turns_of
from tracer.store import door, masking, raw, threads
from tracer.store.models import Run, Status, Thread


@dataclass(frozen=True)
class Preview:
    """What a live replay may really call, where a request differs from the tape."""

    models: list[str]
    model_calls: int
    """How many the original made in the runs that would be replayed."""
    tools: list[str]
    """The tools that can be ticked. Only `Options.tools` really run."""
    newly_sent: list[KeptValue]
    """Values that the original kept from the model. If there are any, it needs confirming."""


@dataclass(frozen=True)
class Miss:
    """The call for which the tape had no answer, and the original's most like it. Masked."""

    call: Span
    nearest: Span | None
    nearest_run: Run | None


def start(
    thread: Thread,
    stack: Stack,
    options: Options,
    author: str,
    *,
    bulk: bool = False,
    base: Stack | None = None,
) -> Thread:
    """Queue a replay and return its thread. The original is never altered.

    `base` is the unmasked stack that `stack` was edited from, where no run may have used it yet.
    """
    turns = _turns(thread, options)
    stack = _real(stack, thread, base)
    options = replay_options.checked(options, stack, turns)
    options = replace(options, text=options.text and jobs.unmasked(options.text, thread))
    if options.mode == "live" and not options.confirmed and (kept := _kept(thread, stack)):
        masks = listed(each.mask for each in kept)
        problem = f"This would send the model {masks}, which the original kept from it."
        raise ConflictError(f"{problem} Confirm to go ahead.", {"confirmed": problem})
    unchanged = stack == stacks.current(thread)
    first = turns[0].runs[0]
    with transaction.atomic():
        inherited = first.number - 1
        replay = threads.create(thread.agent, origin=thread, inherited=inherited, mode=options.mode)
        first_stack = launches.stack(first) if unchanged else stack
        run = launches.open_run(replay, first_stack, author, options.text or "")
        order = Order(
            None if unchanged else stack, replay=options, last_run=turns[-1].runs[-1].number
        )
        queue.add(run, order, bulk=bulk)
    return replay


def preview(thread: Thread, stack: Stack, options: Options) -> Preview:
    spans = [
        span for each in _turns(thread, options) for run in each.recordings for span in run.spans
    ]
    agent = catalog.agent(thread.agent)
    calls = [span.name for span in spans if span.kind == "model"]
    others = [name for name in calls if name != agent.code.model]
    named = [value for entry in stack.entries for value in entry.arguments.values()]
    added = [each.name for each in catalog.models(agent.name) if each.name in named]
    models = dict.fromkeys([stack.model or agent.code.model, *others, *added])
    tools = replay_options.tools_of(agent, spans)
    return Preview(list(models), len(calls), tools, _kept(thread, stack))


def why_not(thread: Thread, from_run: int = 1) -> str:
    """Why the thread cannot be replayed; empty if it can."""
    try:
        _turns(thread, Options(from_run=from_run))
    except RefusalError as refusal:
        return refusal.message
    return ""


def finished(thread: Thread) -> bool:
    """Between two runs of a replay none is active, so ask this and not the runs."""
    return not jobs.busy(thread)


def stack_of(run: Run) -> Stack:
    """The stack that a run used, with its arguments masked."""
    if stack := launches.stack(run):
        return masked(stack, run.thread)
    recorded = raw.Reader([run]).recordings[0].agent.stack
    return Stack(run.agent, tuple(stacks.Entry(each.name) for each in recorded))


def masked(stack: Stack, thread: Thread) -> Stack:
    """A stack as it may be shown beside a thread. `start` takes it back in this form."""
    if not any(entry.arguments for entry in stack.entries):
        return stack
    masks = masking.current(thread)
    entries = (replace(entry, arguments=masks.value(entry.arguments)) for entry in stack.entries)
    return replace(stack, entries=tuple(entries))


def miss_of(run: Run) -> Miss | None:
    if run.status != Status.DIVERGED or run.thread.origin is None:
        return None
    launch = Launch.objects.filter(run=run).first() or Launch()
    _, spans = _shown(run.thread, run.number)
    call = next(filter(missed, spans), None)
    nearest_run, spans = _shown(run.thread.origin, launch.nearest_run)
    nearest = next((span for span in spans if span.id == launch.nearest_span), None)
    return Miss(call, nearest, nearest_run) if call else None


def _shown(thread: Thread, number: int | None) -> tuple[Run | None, list[Span]]:
    shown = door.open_thread(thread)
    for place, run in enumerate(shown.runs):
        if run.number == number:
            return run, shown.recordings[place].spans
    return None, []


def _turns(thread: Thread, options: Options) -> list[Turn]:
    try:
        catalog.agent(thread.agent)
    except RefusalError as refusal:
        raise ConflictError(f"This thread cannot be replayed. {refusal.message}") from None
    reader = raw.Reader(threads.runs(thread))
    turns = turns_of(reader, options.from_run) if options.from_run >= 1 else []
    if not turns:
        problem = f"Choose a run from 1 to {len(reader.runs)}."
        raise InvalidError(f"There is no run {options.from_run}. {problem}", {"from_run": problem})
    if reason := obstacle(turns):
        raise ConflictError(f"This thread cannot be replayed. {reason}")
    return turns


def _kept(thread: Thread, stack: Stack) -> list[KeptValue]:
    """The foreseeable ones. The worker also checks each request before it really sends it."""
    recordings = raw.recordings(thread)
    used = {each.name for recording in recordings for each in recording.agent.stack}
    exposure = Exposure(recordings, masking.current(thread))
    return exposure.without(used - set(stack.names))


def _real(shown: Stack, thread: Thread, base: Stack | None) -> Stack:
    """The checked stack with its values put back, which a refusal must not quote."""
    try:
        return stacks.checked(unmasking.stack(replace(shown, agent=thread.agent), thread, base))
    except InvalidError as refusal:
        masks = masking.current(thread)
        fields = {field: masks.text(problem) for field, problem in refusal.fields.items()}
        raise InvalidError(masks.text(refusal.message), fields) from None
