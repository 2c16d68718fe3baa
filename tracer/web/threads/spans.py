"""The JSON of spans, made from masked recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tracer.analysis import changes, lineage, nesting, pricing
from tracer.analysis.blame import blame
from tracer.analysis.change import Change, as_text
from tracer.recording.contents import Contents
from tracer.recording.events import Failure
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.web.threads import schemas
from tracer.web.threads.values import Values


@dataclass(frozen=True)
class Depth:
    """What to include beyond each span's facts."""

    payloads: bool = False
    changes: bool = False
    values: Values = field(default_factory=Values)


def span_id(run_id: str, number: int) -> str:
    return f"{run_id}-{number}"


def milliseconds(micros: int | None) -> float | None:
    return None if micros is None else micros / 1000


def error(failure: Failure | None, contents: Contents) -> schemas.Error | None:
    if failure is None:
        return None
    detail = contents.snapshot(failure.detail)
    return {"type": failure.type, "message": as_text(detail.get("message") if detail else "")}


def present(run_id: str, span: Span, depth: Depth) -> schemas.Span:
    start, end = span.start, span.end
    effects = changes.chips(span)
    policies = {"input": start.hidden, "output": end.hidden if end else None}
    shown: schemas.Span = {
        "id": span_id(run_id, span.id),
        "number": span.id,
        "parent": span_id(run_id, span.parent.id) if span.parent else None,
        "attempt": start.attempt,
        "kind": span.kind,
        "name": span.name,
        "status": span.status,
        "start_ms": start.at / 1000,
        "duration_ms": milliseconds(span.duration_us),
        "self_ms": milliseconds(span.self_us),
        "jump": _jump(span),
        "model": _route(span),
        "source": end.source if end else None,
        "changed": bool(effects) and changes.changed(span),
        "effects": effects,
        "usage": _usage(span),
        "error": error(end.error if end else None, span.contents),
        "hidden": {side: policy.how for side, policy in policies.items() if policy},
    }
    if depth.changes:
        shown["changes"] = [_change(each) for each in changes.changes_of(span)]
    if depth.payloads:
        shown["input"] = depth.values.json(span.input)
        shown["output"] = depth.values.json(span.output)
    return shown


def detail(run_id: str, span: Span, runs: Sequence[Recording]) -> schemas.SpanDetail:
    """`runs` is the thread up to and including the span's run."""
    depth = Depth(payloads=True, changes=True)
    values, blamed, code = depth.values, blame(runs, span), nesting.code_of(span)
    return {
        **present(run_id, span, depth),
        "attempts": [
            {
                "status": each.end.status if each.end else "running",
                "request": values.json(each.request),
                "response": values.json(each.response),
                "error": error(each.end.error if each.end else None, span.contents),
            }
            for each in span.attempts
        ],
        "blame": {
            "messages": [entry(each, values) for each in blamed.messages],
            "removed": [entry(each, values) for each in blamed.removed],
            "fields": {name: _touch(touch) for name, touch in blamed.fields.items()},
        },
        "code": {"file": code.file, "line": code.line, "source": code.source} if code else None,
    }


def entry(entry: lineage.Entry, values: Values) -> schemas.Entry:
    return {
        "message": values.message(entry.message),
        "removed": bool(entry.removed),
        "touches": [_touch(touch) for touch in entry.touches],
    }


def _touch(touch: lineage.Touch) -> schemas.Touch:
    return {
        "middleware": touch.middleware,
        "hook": touch.hook,
        "op": touch.op,
        "run": touch.run + 1,
        "span": touch.span,
    }


def _jump(span: Span) -> schemas.Jump | None:
    requested = span.jump_requested
    return {"requested": requested, "taken": span.jump_taken} if requested else None


def _route(span: Span) -> schemas.Route | None:
    if span.kind != "wrap_model_call":
        return None
    return {"received": span.start.model, "passed": [each.start.model for each in span.attempts]}


def _usage(span: Span) -> schemas.Spend | None:
    if span.end is None or (used := span.end.usage) is None:
        return None
    return {"input_tokens": used.input, "output_tokens": used.output, "cost": pricing.cost(span)}


def _change(change: Change) -> schemas.Change:
    return {
        "title": change.title,
        "direction": change.direction,
        "field": change.field,
        "op": change.op,
        "attempt": change.attempt,
        "in_place": change.in_place,
        "bookkeeping": change.is_bookkeeping,
        "pieces": [{"op": piece.op, "text": piece.text} for piece in change.pieces],
    }
