"""Starts replays, and says beforehand and afterwards what they do."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from django.db import transaction
from msgspec.structs import replace

from tracer.errors import ConflictError, InvalidError, RefusalError
from tracer.recording.spans import Span
from tracer.runner import catalog, jobs, launches, queue, stacks
from tracer.runner.catalog import listed, spelled
from tracer.runner.exposure import Exposure, KeptValue
from tracer.runner.models import Launch
from tracer.runner.orders import Mode, Order, Stack
from tracer.runner.orders import Options as Options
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
    thread: Thread, stack: Stack, options: Options, author: str, *, bulk: bool = False
) -> Thread:
    """Queue a replay and return its thread. The original is never altered."""
    turns = _turns(thread, options)
    stack = stacks.checked(_unmasked(stack, thread))
    options = _checked(options, stack, turns)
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
    return Preview(list(models), len(calls), _tools(agent, spans), _kept(thread, stack))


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


def options_of(thread: Thread) -> Options | None:
    """How a replay was started, with its edited message masked."""
    options = queue.last_order(thread).replay
    if options and options.text:
        return replace(options, text=masking.current(thread).text(options.text))
    return options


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


def _checked(options: Options, stack: Stack, turns: list[Turn]) -> Options:
    spans = [span for turn in turns for run in turn.recordings for span in run.spans]
    recorded = {each.name for turn in turns for each in turn.recordings[0].agent.stack}
    # The catalogue cannot foresee the name of every middleware that a function returns.
    stopped = Run.objects.filter(
        thread__family=turns[0].runs[0].thread.family, status=Status.BLOCKED
    )
    blocked = stopped.exclude(stop_middleware="").values_list("stop_middleware", flat=True)
    fields = {}

    def among(field: str, known: Iterable[str]) -> tuple[str, ...]:
        names = {typed: spelled(typed, known) for typed in getattr(options, field)}
        if unknown := [typed for typed, name in names.items() if name is None]:
            fields[field] = f"{listed(unknown)} cannot be in {field}. These can: {listed(known)}."
        return tuple(name for name in names.values() if name)

    options = replace(
        options,
        tools=among("tools", _tools(catalog.agent(stack.agent), spans)),
        reuse=among("reuse", [name for name in stack.names if name in recorded]),
        let_out=among(
            "let_out", list(dict.fromkeys([*stack.names, *(blocked if options.let_out else ())]))
        ),
    )
    for span in spans:
        if span.name in options.reuse and _effect_hidden(span):
            fields["reuse"] = f"A TracePolicy kept the effect of {span.name} from the recording."
    if options.mode not in get_args(Mode):
        fields["mode"] = f"The mode is one of: {listed(get_args(Mode))}."
    if options.tools and options.mode != "live":
        fields["tools"] = "Tools really run only in a live replay."
    if options.text is not None:
        jobs.check_text(options.text)
        if turns[0].runs[0].number != options.from_run:
            fields["text"] = f"Run {options.from_run} is a decision, and has no message to edit."
    if fields:
        raise InvalidError(" ".join(fields.values()), fields)
    return options


def _effect_hidden(span: Span) -> bool:
    passed_on = any(each.start.changed and not each.start.request for each in span.attempts)
    return passed_on or bool(span.end and span.end.hidden and (span.is_node or span.end.changed))


def _tools(agent: catalog.Agent, spans: list[Span]) -> list[str]:
    return sorted({*agent.code.tools, *(span.name for span in spans if span.kind == "tool")})


def _kept(thread: Thread, stack: Stack) -> list[KeptValue]:
    """The foreseeable ones. The worker also checks each request before it really sends it."""
    recordings = raw.recordings(thread)
    used = {each.name for recording in recordings for each in recording.agent.stack}
    exposure = Exposure(recordings, masking.current(thread))
    return exposure.without(used - set(stack.names))


def _unmasked(stack: Stack, thread: Thread) -> Stack:
    """Put back the arguments of entries that were shown masked and left as they were."""
    real = stacks.current(thread)
    pairs = list(zip(masked(real, thread).entries, real.entries, strict=True))
    entries = (next((own for shown, own in pairs if shown == e), e) for e in stack.entries)
    return replace(stack, agent=thread.agent, entries=tuple(entries))
