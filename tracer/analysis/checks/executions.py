"""Joins a person's decisions to the tool calls that then ran, for the checks that compare them."""

from collections.abc import Iterator, Sequence

from tracer.analysis import decisions
from tracer.analysis.checks.questions import is_about_the_call
from tracer.analysis.decisions import Decision
from tracer.analysis.nesting import is_agents_model_call, layers
from tracer.recording.runs import Recording
from tracer.recording.spans import Span


def decided(run: Recording, earlier: Sequence[Recording]) -> Iterator[tuple[Decision, Span]]:
    """Each tool span of a resumed run that carries out a call which a person decided on."""
    standing = _standing(run, earlier)
    for span in run.spans if standing else ():
        if is_agents_model_call(span):
            # The model's next calls are new ones, even if they reuse an id.
            standing = {
                call_id: decision
                for call_id, decision in standing.items()
                if decision.approval.span and decision.approval.span.agent.name != span.agent.name
            }
        elif span.kind == "tool" and (decision := _decision_on(span, standing)):
            yield decision, span


def wrappers(call: Span) -> list[Span]:
    """The wrap_tool_call hooks around a tool call, outermost first."""
    return [span for span, _ in layers(call) if span.kind == "wrap_tool_call"]


def _standing(run: Recording, earlier: Sequence[Recording]) -> dict[str, Decision]:
    """The latest decision on each call, over the unbroken series of pauses that led to this run."""
    if not decisions.resumed(run):
        return {}
    series = [run]
    for previous in reversed(earlier):
        series.insert(0, previous)
        if not decisions.resumed(previous) or any(map(is_agents_model_call, previous.spans)):
            break
    return {
        decision.approval.call_id: decision
        for place, each in enumerate(series)
        for made in decisions.made(each, series[:place])
        for decision in decisions.by_call(made)
        if decision.approval.call_id is not None and is_about_the_call(decision)
    }


def _decision_on(call: Span, standing: dict[str, Decision]) -> Decision | None:
    for span in (*wrappers(call), call):
        if (seen := span.input) and (decision := standing.get(str(seen.get("id")))):
            return decision
    seen = call.input
    if seen is None:
        return None
    # A hook that runs the tool itself, or asks for the call again, does not keep its id.
    alike = (d for d in standing.values() if (d.tool, d.args) == (call.name, seen.get("args")))
    return next(alike, None)
