"""A hook separated a tool call from its result, which providers answer with a 400."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from tracer.analysis import wording
from tracer.analysis.change import Change
from tracer.analysis.changes import changes_of
from tracer.analysis.checks.contract import Fault, hook_of
from tracer.analysis.history import History
from tracer.analysis.nesting import is_agents_model_call
from tracer.recording.runs import Recording
from tracer.recording.spans import Span

_RUNS_BACK = 20
"""How far a refused request is traced back, to a cut that was made in an earlier run."""


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    cuts: dict[str, list[Span]] = {}
    suspects: list[Span] = []
    for span in run.spans:
        if _reshapes(span):
            suspects.append(span)
        elif is_agents_model_call(span) and (suspects or span.status == "error"):
            near = [each for each in suspects if each.start.scope == span.start.scope]
            broken = _broken(History.of(span.input))
            if cutter := _cutter(near, broken):
                cuts.setdefault(hook_of(cutter), [cutter]).append(span)
            elif broken and span.status == "error" and not cuts:
                yield from _refused(span, broken, run, earlier)
                return
            suspects = [s for s in suspects if s not in near or _may_try_again(s, span)]
    lasting = [s for s in suspects if s.is_node and s.start.scope == 0 and _shortens(s)]
    if lasting and (cutter := _cutter(lasting, _broken(History.of(run.state_after), False))):
        cuts.setdefault(hook_of(cutter), [cutter])
    for cutter, *calls in cuts.values():
        sent = f"{wording.count(len(calls), 'model call')} got" if calls else "the next run gets"
        yield _fault(cutter, f", and {sent} a history that providers refuse", [cutter, *calls])


def _fault(cutter: Span, consequence: str, evidence: list[Span]) -> Fault:
    return Fault(
        [cutter.name],
        f"{hook_of(cutter)} separated a tool call from its result{consequence}.",
        "Keep an AI message's tool calls and their results together: cut at a user message, "
        'as trim_messages(..., start_on="human") does.',
        evidence,
    )


def _refused(
    call: Span, broken: set[str], run: Recording, earlier: Sequence[Recording]
) -> Iterator[Fault]:
    """Trace a failed call's broken history to an earlier cut, or to a call left unanswered."""
    for past in chain([run], islice(reversed(earlier), _RUNS_BACK)):
        hooks = [span for span in past.spans if past is not run or span.id < call.id]
        failed = f"{'' if past is run else ' in an earlier run'}, and a model call failed on it"
        if cutter := _cutter([span for span in hooks if span.is_node and _reshapes(span)], broken):
            yield _fault(cutter, failed, [call])
            return
        if culprit := next((span for span in reversed(hooks) if _unanswered(span) & broken), None):
            yield Fault(
                [culprit.name],
                f"{hook_of(culprit)} left a tool call without its result{failed}.",
                "Answer each tool call with a ToolMessage that has the call's own id as its "
                "tool_call_id, also before a jump and when the result comes from a cache.",
                [culprit, call] if past is run else [call],
            )
            return


def _unanswered(span: Span) -> set[str]:
    """The ids of the calls that a hook jumped away from, or whose result it gave another id."""
    if span.kind == "wrap_tool_call" and span.input and span.end and span.end.changed:
        answered = {message.tool_call_id for message in History.of(span.output)}
        return {str(span.input.get("id"))} - answered if answered else set()
    if span.kind in ("after_model", "wrap_model_call") and span.jump_taken in ("end", "model"):
        history = History.of(span.state_after)
        return _broken(history) - _broken(History.of(span.input), due=False)
    return set()


def _may_try_again(hook: Span, call: Span) -> bool:
    return hook.is_wrap and hook.attempts[-1].start.at > call.start.at


def _shortens(span: Span) -> bool:
    return any(change.op in ("removed", "hidden") for change in changes_of(span, brief=True))


def _reshapes(span: Span) -> bool:
    """Whether a hook did more to the history than reword it."""
    if span.is_node:
        touched = span.step is not None and "messages" in span.step.changed
    else:
        touched = any("messages" in attempt.start.changed for attempt in span.attempts)
    found = changes_of(span, brief=True) if touched else ()
    return any(_may_cut(span, c) for c in found if c.field == "messages" and c.direction != "out")


def _may_cut(span: Span, change: Change) -> bool:
    if change.op == "edited":
        return bool(change.before.tool_calls != change.after.tool_calls)
    if change.op != "added" or change.after.tool_calls or change.after.role == "tool":
        return True
    # Plain text at the very end comes between nothing, unless calls are about to run.
    return span.kind == "after_model" or (change.places[1] or 0) < span.start.messages


def _cutter(suspects: list[Span], broken: set[str]) -> Span | None:
    """The last of these hooks that got one of the pairs whole and passed it on broken."""
    for span in reversed(suspects if broken else ()):
        passed = [each.request for each in span.attempts] if span.is_wrap else [span.state_after]
        if span.start.hidden or None in passed:
            counts = [each.start.messages for each in span.attempts]
            if min(counts or [span.step.messages[1] if span.step else 0]) < span.start.messages:
                return span
            continue
        due = span.kind != "after_model"  # There, the newest calls have yet to run.
        whole = broken - _broken(History.of(span.input), due)
        if any(whole & _broken(History.of(each), due) for each in passed):
            return span
    return None


def _broken(history: History, due: bool = True) -> set[str]:
    """The ids of results that follow no call, and of calls that their results do not follow."""
    broken: set[str] = set()
    waiting: set[str] = set()
    for message in history:
        if message.role != "tool":
            broken |= waiting
            waiting = {str(call.get("id")) for call in message.tool_calls}
        elif message.tool_call_id in waiting:
            waiting.remove(message.tool_call_id)
        else:
            broken.add(str(message.tool_call_id))
    return broken | waiting if due else broken
