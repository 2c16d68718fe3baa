"""A tool call ran with another name or other arguments than a person approved."""

from collections.abc import Iterator, Sequence
from typing import Any

from tracer.analysis import wording
from tracer.analysis.changes import changes_of
from tracer.analysis.checks.contract import Fault
from tracer.analysis.checks.executions import decided, wrappers
from tracer.analysis.decisions import Decision
from tracer.recording.runs import Recording
from tracer.recording.spans import Span

_CALL = {"name", "args", "tool"}


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    reported = set()
    for decision, call in decided(run, earlier):
        if decision.verdict not in ("approve", "edit") or decision.approval.call_id in reported:
            continue
        difference = _difference(decision, call)
        if difference and (changers := _changers(run, decision, call)):
            reported.add(decision.approval.call_id)
            names, asker = [span.name for span in changers], decision.approval.asker
            yield Fault(
                [*names, asker],
                f"{wording.listed(names)} changed {difference} after a person had approved "
                f"the call to {decision.tool} in {asker}.",
                "Make the change before the approval, so that the person sees the call that runs: "
                'list the wrapper first and use interrupt_mode="per_call".',
                [*changers, call],
            )


def _difference(decision: Decision, call: Span) -> str:
    parts = [f"the tool to {call.name}"] if call.name != decision.tool else []
    if call.input and call.start.hidden is None:
        if not parts and (name := call.input.get("name")) != decision.tool:
            parts.append(f"the call's name to {name}")
        agreed, used = _arguments(decision.args), _arguments(call.input.get("args"))
        if keys := [key for key in agreed | used if agreed.get(key, ...) != used.get(key, ...)]:
            parts.append(f"the argument{'s' * (len(keys) > 1)} {wording.listed(map(str, keys))}")
    return " and ".join(parts)


def _arguments(args: Any) -> dict[Any, Any]:
    return args if isinstance(args, dict) else {}


def _changers(run: Recording, decision: Decision, call: Span) -> list[Span]:
    """The hooks that altered the call once the person had seen it."""
    asker, layers = decision.approval.span, wrappers(call)
    names = [span.name for span in layers]
    hooks = []
    if asker and asker.kind == "wrap_tool_call" and asker.name in names:
        layers = layers[names.index(asker.name) + 1 :]
    else:
        hooks = [s for s in run.spans if s.is_node and s.id < call.id and _rewrites_calls(s)]
    hooks += [s for s in layers if any(_CALL & {*a.start.changed} for a in s.attempts)]
    return [span for span in hooks if span.name != decision.approval.asker]


def _rewrites_calls(span: Span) -> bool:
    edited = (change for change in changes_of(span) if change.is_message and change.op == "edited")
    return any(change.before.tool_calls != change.after.tool_calls for change in edited)
