"""The audit in the API."""

from django.http import HttpResponse
from msgspec.structs import asdict
from ninja import Query, Router, Status

from tracer.analysis.privacy.rows import Row
from tracer.runner import erasing, replays
from tracer.store import erasure, threads
from tracer.store.audit import queue, reviews
from tracer.store.audit.models import Item
from tracer.store.audit.reveal import reveal
from tracer.store.audit.threads import Audit, Line
from tracer.web.access.guards import Request, allow
from tracer.web.audit import fixes, schemas
from tracer.web.audit.downloads import csv_report
from tracer.web.audit.schemas import AuditEntry

router = Router()


@router.get("/threads/{thread_id}/audit", auth=allow("read"), response=schemas.ThreadAudit)
def thread_audit(request: Request, thread_id: str) -> dict[str, object]:
    """One row for each distinct value, leaks first; then blocks, decisions and omissions."""
    audit = Audit(threads.get(thread_id))
    return {
        "values": [_value(line, line.row) for line in audit.values if line.row],
        "notices": [AuditEntry.fields_of(n.item) | {"kind": n.item.code} for n in audit.notices],
        "unknown": audit.unknown,
    }


@router.get("/threads/{thread_id}/audit/{key}", auth=allow("read"), response=schemas.AuditDetail)
def audit_entry(request: Request, thread_id: str, key: str) -> dict[str, object]:
    """A value's path through the thread, with the masked text around it, and its reviews."""
    audit = Audit(threads.get(thread_id))
    line = audit.line(key)
    return {"path": [asdict(stop) for stop in audit.path(line)], "reviews": reviews.of(line.item)}


@router.post(
    "/threads/{thread_id}/audit/{key}/fix", auth=allow("run"), response={201: schemas.FixStarted}
)
def try_fix(request: Request, thread_id: str, key: str) -> Status[dict[str, str]]:
    """Replay the thread offline with a stack that should stop this leak."""
    replay = fixes.start(Audit(threads.get(thread_id)), key, request.actor.name)
    return Status(201, {"thread": replay.id})


@router.get("/threads/{thread_id}/audit/{key}/fix", auth=allow("read"), response=schemas.FixOutcome)
def fix_outcome(request: Request, thread_id: str, key: str) -> fixes.Outcome:
    """Whether a value still gets out in this replay."""
    replay = threads.get(thread_id)
    finished = replays.finished(replay)
    return fixes.outcome(Audit(replay), key, finished=finished)


@router.post("/threads/{thread_id}/reveal", auth=allow("reveal"), response=schemas.Revealed)
def reveal_value(request: Request, thread_id: str, body: schemas.RevealRequest) -> dict[str, str]:
    """The raw value behind a mask. Who asked, and why, goes to the access log first."""
    return {"value": reveal(threads.get(thread_id), body.mask, body.reason, request.actor)}


@router.get("/audit", auth=allow("read"), response=schemas.AuditQueue)
def audit_queue(request: Request, query: Query[schemas.AuditPage]) -> dict[str, object]:
    """Values and notices of all threads: leaks first, then the newest."""
    counts = queue.counts(query.filters())
    items = queue.page(query.filters(), query.offset, query.limit)
    return {"items": list(map(_queued, items)), "total": counts.total, "counts": counts.by}


@router.post("/audit/reviews", auth=allow("review"), response=schemas.Reviewed)
def review_items(request: Request, body: schemas.NewReview) -> dict[str, int]:
    who = request.actor
    done = reviews.review(body.items, body.state, body.comment, who, everywhere=body.everywhere)
    return {"reviewed": done}


@router.get(
    "/audit/report.csv",
    auth=allow("review"),
    openapi_extra={"responses": {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}},
)
def audit_report(request: Request, query: Query[schemas.AuditFilters]) -> HttpResponse:
    return csv_report(query.filters(), request.actor)


@router.post("/audit/holders", auth=allow("manage"), response=schemas.Holders)
def find_holders(request: Request, body: schemas.ValueSearch) -> dict[str, list[str]]:
    """What holds a raw value. It is a POST, to keep the value out of any URL."""
    return {
        "threads": [thread.id for thread in erasure.threads_holding(body.value)],
        "stacks": [stack.label for stack in erasing.stacks_holding(body.value)],
    }


@router.post("/audit/erasures", auth=allow("manage"), response=schemas.Holders)
def erase_holders(request: Request, body: schemas.ValueErasure) -> dict[str, list[str]]:
    """Erase every thread that holds a raw value, with its replays, and every such saved stack."""
    asked = body.value, request.actor.name, body.reason
    stacks = erasing.erase(*asked)
    return {"threads": erasure.erase_value(*asked), "stacks": stacks}


def _value(line: Line, row: Row) -> dict[str, object]:
    item = line.item
    why, fix = line.cause or ("", "")
    return AuditEntry.fields_of(item) | {
        "mask": row.mask,
        "type": row.type,
        "verdict": row.verdict,
        "strategy": item.strategy or None,
        "field": item.field,
        "reached": row.reached,
        "streamed": row.streamed,
        "detectors": row.detectors,
        "unknown": row.unknown,
        "why": why,
        "fix": fix,
        "fingerprint": item.fingerprint,
        "other_threads": line.elsewhere,
    }


def _queued(item: Item) -> dict[str, object]:
    same = ("agent", "mask", "type", "strategy", "field", "fingerprint", "updated")
    renamed = {"thread": item.thread_id, "kind": item.code, "reached": item.places}
    return AuditEntry.fields_of(item) | {name: getattr(item, name) for name in same} | renamed
