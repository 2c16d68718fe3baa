"""A hook asked for a jump, and the graph went on as if it had not."""

from collections.abc import Iterator, Sequence

from tracer.analysis import wording
from tracer.analysis.checks.contract import Fault, grouped, hook_of
from tracer.analysis.nesting import code_of
from tracer.recording.runs import Recording
from tracer.recording.spans import Span

_TARGETS = ("end", "model", "tools")


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    ignored = (span for span in run.spans if _target(span) and _ignored(span, run))
    for (hook, target), spans in grouped(ignored, lambda s: (hook_of(s), _target(s))).items():
        why, fix = _reason(spans[0], target)
        where = f' to "{target}"' if target in _TARGETS else ""
        often = f" {wording.times(len(spans))}" if len(spans) > 1 else ""
        effect = "the run failed" if spans[-1].step is None else "it had no effect"
        message = f"{hook} asked to jump{where}{often}, but {effect}: {why}."
        yield Fault([spans[0].name], message, fix, spans)


def _target(span: Span) -> str:
    return (span.end.jump or span.end.goto or "") if span.end else ""


def _ignored(span: Span, run: Recording) -> bool:
    if span.step is None:  # Routing to an undeclared target raises before the step is applied.
        error = run.end.error if run.end else None
        return span is run.spans[-1] and error is not None and error.type.endswith("KeyError")
    return span.step.jump is None


def _reason(span: Span, target: str) -> tuple[str, str]:
    if span.jump_requested is None:
        return (
            "the agent takes its next step anyway after a hook's Command(goto=...)",
            'Return {"jump_to": ...} and declare the target in can_jump_to.',
        )
    if target not in _TARGETS:
        return "LangChain has no such target", 'Set jump_to to "end", "model" or "tools".'
    if span.is_wrap:
        return "no edge follows this wrap hook", "Jump from before_model or after_model instead."
    hook = code_of(span)
    declared = hook.can_jump_to if hook else ()
    if target not in declared:
        targets = ", ".join(f'"{each}"' for each in (*declared, target))
        decorated = hook is not None and f"@{span.kind}" in hook.source
        decorator = f"@{span.kind if decorated else 'hook_config'}(can_jump_to=[{targets}])"
        return (
            "the hook does not declare that target in can_jump_to",
            f"Decorate the hook with {decorator}.",
        )
    if target == "tools":
        return (
            "no tool call was pending",
            "Jump to tools only when the last AI message has a tool call without a result.",
        )
    return "the graph has no such edge from there", "Jump from an after_model hook instead."
