"""What a waiting run asks of a person, and what the person decided."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from tracer.analysis.history import History
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.recording.values import Instance, leaves

Verdict = Literal["approve", "edit", "reject", "respond", "answer"]

_ALL_DECISIONS = ("approve", "edit", "reject", "respond")
_SPELLINGS: dict[Verdict, str] = {
    "approve": "approve approved accept accepted allow yes y ok true 是 同意 批准",
    "reject": "reject rejected deny denied decline declined no n false 否 不 拒绝",
    "edit": "edit",
    "respond": "respond",
}
_VERDICTS = {word: verdict for verdict, words in _SPELLINGS.items() for word in words.split()}


@dataclass(frozen=True, slots=True)
class Approval:
    """One question to a person: about a tool call, or whatever a hook passed to `interrupt`."""

    interrupt: str
    """The id of the interrupt. A batch of approvals shares one."""
    form: Literal["batched", "per_call", "custom"]
    """HumanInTheLoopMiddleware's two modes, or anyone else's interrupt."""
    value: Any
    """All that was passed to `interrupt`."""
    span: Span | None = None
    """The hook or tool that asked."""
    index: int = 0
    """The place within its batch."""
    tool: str = ""
    args: Any = None
    call_id: str | None = None
    calls: tuple[dict[str, Any], ...] = ()
    """Where one custom question stands in front of several tool calls: those."""
    description: str = ""
    allowed: tuple[str, ...] = ()
    """The decisions that may be given; none are named for a custom interrupt."""

    @property
    def asker(self) -> str:
        return self.span.name if self.span else ""


@dataclass(frozen=True, slots=True)
class Decision:
    approval: Approval
    verdict: Verdict
    """`answer` where a custom interrupt got something other than a yes or a no."""
    tool: str
    args: Any
    """The call that was agreed to: the edited one, or else the one asked about."""
    message: str
    value: Any
    """The answer as it was given."""


def pending(run: Recording) -> list[Approval]:
    """What a run that ended in a pause is waiting for."""
    items = _interrupts(run.contents.snapshot(run.end.interrupts)) if run.end else []
    if not items:
        return []
    askers = {  # An interrupt passes through every span around it, so the innermost asked.
        str(item.get("id")): span
        for span in run.spans
        if span.end and span.status == "interrupted"
        for item in _interrupts(span.contents.snapshot(span.end.interrupts))
    }
    innermost = next((s for s in reversed(run.spans) if s.status == "interrupted"), None)
    return [
        approval
        for item in items
        for approval in _approvals(run, item, askers.get(str(item.get("id")), innermost))
    ]


def made(run: Recording, earlier: Sequence[Recording]) -> list[Decision]:
    """The decisions that a run was resumed with. `earlier` is the thread's runs before it."""
    if not (resumed(run) and run.input and "resume" in run.input):
        return []
    resume = _fields(run.input["resume"])
    asked: list[Approval] = []
    for previous in reversed(earlier):  # A resume that failed leaves the question open.
        if (asked := pending(previous)) or not resumed(previous):
            break
    by_id = isinstance(resume, dict) and any(each.interrupt in resume for each in asked)
    decisions = []
    for approval in asked:
        if by_id and approval.interrupt not in resume:
            continue
        answer = _fields(resume[approval.interrupt] if by_id else resume)
        if isinstance(answer, dict) and (batch := _dicts(answer.get("decisions"))):
            if approval.index >= len(batch):
                continue
            answer = batch[approval.index]
        decisions.append(_decision(approval, answer))
    return decisions


def resumed(run: Recording) -> bool:
    return run.start is not None and run.start.resumed


def by_call(decision: Decision) -> Iterator[Decision]:
    """The decision, once for each tool call that it covers."""
    yield decision
    for call in decision.approval.calls:
        approval = _about(decision.approval, call, call.get("id"))
        yield replace(decision, approval=approval, tool=approval.tool, args=approval.args)


def _fields(value: Any) -> Any:
    return value.fields if isinstance(value, Instance) else value


def _dicts(value: Any) -> list[dict[str, Any]]:
    items = map(_fields, value) if isinstance(value, list | tuple) else ()
    return [item for item in items if isinstance(item, dict)]


def _interrupts(snapshot: Any) -> list[dict[str, Any]]:
    return _dicts(snapshot.get("items")) if snapshot else []


def _approvals(run: Recording, item: dict[str, Any], span: Span | None) -> Iterator[Approval]:
    value = item.get("value")
    fields = value if isinstance(value, dict) else {}
    base = Approval(str(item.get("id")), "custom", value, span)
    calls = _calls_before(run, span)
    if actions := _dicts(fields.get("action_requests")):
        reviews = _dicts(fields.get("review_configs"))
        allowed = {str(each.get("action_name")): each.get("allowed_decisions") for each in reviews}
        for index, action in enumerate(actions):
            wanted = action.get("name"), action.get("args")
            call = next((c for c in calls if (c.get("name"), c.get("args")) == wanted), {})
            calls = [each for each in calls if each is not call]
            choices = tuple(map(str, leaves(allowed.get(str(wanted[0])))))
            approval = replace(base, form="batched", index=index, allowed=choices or _ALL_DECISIONS)
            yield _about(approval, action, call.get("id"))
    elif fields.get("type") == "tool_approval":
        choices = tuple(_choices(item.get("response_schema")))
        approval = replace(base, form="per_call", allowed=choices or _ALL_DECISIONS)
        yield _about(approval, fields, fields.get("tool_call_id"))
    else:
        words = " ".join(leaf for leaf in leaves(value) if isinstance(leaf, str))
        named = [call for call in calls if str(call.get("id")) in words]
        named = named or [call for call in calls if str(call.get("name")) in words]
        base = replace(base, description=value if isinstance(value, str) else "")
        if len(concerned := named or calls) == 1:
            yield _about(base, concerned[0], concerned[0].get("id"))
        else:
            yield replace(base, calls=tuple(concerned))


def _about(approval: Approval, call: dict[str, Any], call_id: Any) -> Approval:
    return replace(
        approval,
        tool=str(call.get("name", "")),
        args=call.get("args"),
        call_id=call_id if isinstance(call_id, str) else None,
        description=str(call.get("description") or approval.description),
    )


def _calls_before(run: Recording, span: Span | None) -> list[dict[str, Any]]:
    """The tool calls that a hook stood in front of when it asked."""
    if span is None or span.kind not in ("wrap_tool_call", "after_model"):
        return []
    seen = span.input if span.start.hidden is None else None
    if seen and span.kind == "wrap_tool_call":
        return [{name: seen.get(name) for name in ("name", "args", "id")}]
    reply = History.of(seen or run.state_after).last("ai")
    return list(reply.tool_calls) if reply else []


def _choices(schema: Any) -> list[str]:
    """The decisions that a per-call interrupt's JSON schema accepts."""
    if not isinstance(schema, dict):
        return []
    definitions = schema.get("$defs")
    forms = _dicts([schema, *(definitions.values() if isinstance(definitions, dict) else ())])
    kinds = [each.get("type") for each in _dicts([form.get("properties") for form in forms])]
    named = [kind.get("const") for kind in _dicts(kinds)]
    return [choice for choice in _ALL_DECISIONS if choice in named]


def _decision(approval: Approval, answer: Any) -> Decision:
    fields = answer if isinstance(answer, dict) else {"type": answer}
    said = [fields.get(key) for key in ("type", "decision", "action", "approved", "approve")]
    words = (
        str(each).strip().rstrip(".!。！").lower() for each in said if isinstance(each, str | bool)
    )
    verdict: Verdict = next((_VERDICTS[word] for word in words if word in _VERDICTS), "answer")
    edited = _dicts([fields.get("edited_action"), fields])[0] if verdict == "edit" else {}
    tool, args = str(edited.get("name", approval.tool)), edited.get("args", approval.args)
    return Decision(approval, verdict, tool, args, str(fields.get("message") or ""), answer)
