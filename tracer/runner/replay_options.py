"""Checks how a replay is asked for against what its original recorded."""

from collections.abc import Iterable
from typing import get_args

from msgspec.structs import replace

from tracer.errors import InvalidError
from tracer.recording.spans import Span
from tracer.runner import catalog, jobs
from tracer.runner.catalog import listed, spelled
from tracer.runner.orders import Mode, Options, Stack
from tracer.runner.turns import Turn
from tracer.store.models import Run, Status


def checked(options: Options, stack: Stack, turns: list[Turn]) -> Options:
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
        tools=among("tools", tools_of(catalog.agent(stack.agent), spans)),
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


def tools_of(agent: catalog.Agent, spans: list[Span]) -> list[str]:
    return sorted({*agent.code.tools, *(span.name for span in spans if span.kind == "tool")})
