"""A tool call that a person rejected was executed."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from tracer.analysis import decisions
from tracer.analysis.changes import changes_of
from tracer.analysis.checks.contract import Fault, hook_of
from tracer.analysis.checks.executions import decided, wrappers
from tracer.analysis.decisions import Approval, Decision
from tracer.analysis.history import History
from tracer.analysis.nesting import in_loop, is_agents_model_call
from tracer.recording.runs import Recording
from tracer.recording.spans import Span


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    reported = set()
    executed = [*decided(run, earlier), *_overruled(run, earlier)]
    ran = {decision.approval.call_id for decision, _ in executed}
    for decision, call in executed:
        approval = decision.approval
        if decision.verdict != "reject" or approval.call_id in reported:
            continue
        if any(each.get("id") not in ran for each in approval.calls):
            continue  # One question stood before several calls, and was about those held back.
        reported.add(approval.call_id)
        culprit, how = _cause(run, approval, call)
        who = hook_of(culprit) if culprit else approval.asker
        yield Fault(
            [culprit.name if culprit else approval.asker],
            f"A person rejected the call to {approval.tool}, but it ran: {who} {how}.",
            "Answer a rejected call with a ToolMessage, leave that message in place, "
            "and do not pass the call on.",
            [call, culprit] if culprit else [call],
        )


def _overruled(run: Recording, earlier: Sequence[Recording]) -> Iterator[tuple[Decision, Span]]:
    """The calls that ran after the hook which asked had refused them, whatever it had asked."""
    for decision in (
        each for made in decisions.made(run, earlier) for each in decisions.by_call(made)
    ):
        place = next((n for n, s in enumerate(run.spans) if _refuses(s, decision.approval)), None)
        later = [] if place is None else run.spans[place:]
        for span in takewhile(lambda each: not is_agents_model_call(each), later):
            asked = span.input if span.kind == "tool" else None
            if asked and asked.get("id") == decision.approval.call_id:
                yield decision, span


def _refuses(span: Span, approval: Approval) -> bool:
    """Whether the hook that asked answered the call itself."""
    if span.is_call or span.name != approval.asker or span.attempts or not approval.call_id:
        return False
    return any(each.tool_call_id == approval.call_id for each in History.of(span.output))


def _cause(run: Recording, approval: Approval, call: Span) -> tuple[Span | None, str]:
    if call.caller and not in_loop(call):
        return call.caller, "ran the tool itself"
    before = [s for s in run.spans[: run.spans.index(call)] if s.start.scope == call.start.scope]
    nodes = [span for span in reversed(before) if span.is_node]
    for span in nodes:
        step = span.step
        if step and step.after is None and step.messages[1] < step.messages[0]:
            return span, "removed messages, which a policy hides, after the rejection"
        for change in (each for each in changes_of(span) if each.is_message):
            if change.before and change.before.tool_call_id == approval.call_id:
                return span, "removed the rejection from the history"
            if change.op == "added" and change.after.tool_calls:
                return span, "asked for the call again"
    for span in nodes:
        if span.jump_taken == "tools":
            return span, "jumped to the tools"
    for span in wrappers(call):
        if len(span.attempts) > 1:
            return span, "tried the call again"
    askers = (s for s in (*wrappers(call), *before) if s.name == approval.asker)
    return next(askers, None), "let it through after the rejection"
