"""What a reviewer should know of a run besides its values: blocks, decisions and omissions."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from tracer.analysis import decisions
from tracer.analysis.privacy.redactions import raised_here
from tracer.analysis.wording import class_name
from tracer.recording.events import Hidden
from tracer.recording.runs import Recording
from tracer.recording.spans import Span

NoticeKind = Literal["block", "decision", "omission"]

_DECIDED = {
    "approve": "approved",
    "reject": "rejected",
    "edit": "edited",
    "respond": "answered in the place of",
    "answer": "answered a question about",
}
_POLICIES = {
    "middleware": "A TracePolicy",
    "default": "The default TracePolicy",
    "init": "An option of tracer.init",
}
_EFFECTS = {"omitted": "omits", "transformed": "transforms", "failed": "raised, which drops"}


class Notice(Struct, frozen=True):
    """Holds names only, and never payload text."""

    kind: NoticeKind
    run: int
    span: int | None
    middleware: str
    hook: str
    message: str


def notices(run: Recording, earlier: Sequence[Recording]) -> list[Notice]:
    number = len(earlier) + 1
    found: dict[tuple[str, str], Notice] = {}
    for span in run.spans:
        for kind, message in (*_blocks(span), *_omissions(span)):
            notice = Notice(kind, number, span.id, span.name, span.kind, message)
            found.setdefault((span.name, message), notice)
    decided = []
    for decision in decisions.made(run, earlier):
        asker = decision.approval.span
        about = f"a call of {decision.approval.tool}" if decision.approval.tool else "the run"
        message = f"A person {_DECIDED[decision.verdict]} {about}."
        names = (asker.name, asker.kind) if asker else ("", "")
        decided.append(Notice("decision", number, None, *names, message))
    return [*decided, *found.values()]


def _blocks(span: Span) -> Iterator[tuple[NoticeKind, str]]:
    if span.is_call or span.end is None:
        return
    if span.jump_taken == "end":
        yield "block", f"{span.name} ended the run."
    elif span.end.error and span.status == "error" and raised_here(span):
        yield "block", f"{span.name} raised {class_name(span.end.error.type)}."
    elif span.kind == "wrap_tool_call" and span.status == "ok" and not span.attempts:
        yield "block", f"{span.name} answered a call of {span.start.tool} without running it."


def _omissions(span: Span) -> Iterator[tuple[NoticeKind, str]]:
    sides: dict[Hidden, list[str]] = {}
    for side, hidden in (("input", span.start.hidden), ("output", span.end and span.end.hidden)):
        if hidden:
            sides.setdefault(hidden, []).append(side)
    for hidden, names in sides.items():
        effect = f"{_EFFECTS[hidden.how]} the {' and '.join(names)}"
        yield "omission", f"{_POLICIES[hidden.by]} {effect} of {span.name} in {span.kind}."
