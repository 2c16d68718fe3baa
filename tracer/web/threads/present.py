"""The JSON of threads and runs. All text in it comes through the store's door."""

from collections.abc import Mapping
from typing import Any

import msgspec
from django.conf import settings
from django.http import HttpResponse

from tracer.analysis import decisions, ghosts
from tracer.analysis.history import History
from tracer.recording.runs import Recording
from tracer.runner import jobs, replays
from tracer.store import door, threads
from tracer.store.models import Run, Status, Thread
from tracer.web.threads import schemas, spans
from tracer.web.threads.spans import Depth, span_id
from tracer.web.threads.values import Values


def reply(body: Any, status: int = 200) -> HttpResponse:
    """Skips django-ninja's validation, which costs more than building a large thread's JSON."""
    return HttpResponse(msgspec.json.encode(body), "application/json", status)


def thread(row: Thread, depth: Depth | None = None) -> schemas.Thread:
    shown, depth = door.open_thread(row), depth or Depth()
    runs = [run(shown, place, depth) for place in range(len(shown.runs))]
    usages = [each["usage"] for each in runs]
    costs = [usage["cost"] for usage in usages if usage["cost"] is not None]
    total: schemas.Spend = {
        "input_tokens": sum(usage["input_tokens"] for usage in usages),
        "output_tokens": sum(usage["output_tokens"] for usage in usages),
        "cost": sum(costs) if costs else None,
    }
    return {**_head(row), "usage": total, "runs": runs}


def run(shown: door.Shown, place: int, depth: Depth) -> schemas.Run:
    row, recording, values = shown.rows[place], shown.recordings[place], depth.values
    run_id = row.run.id
    setting: Mapping[str, Any] = recording.setting or {}
    question, answer = History.of(recording.input).last("human"), recording.answer
    stack = [each.name for each in recording.agent.stack]
    waiting = row.run.status == Status.WAITING
    return {
        **run_row(row),
        "question": question.text if question else row.summary.question,
        "answer": answer.text if answer else "",
        "stack": stack if recording.start else replays.stack_of(row.run).names,
        "spans": [spans.present(run_id, span, depth) for span in recording.spans],
        "skipped": [
            {"after": span_id(run_id, ghost.after.id), "kind": ghost.kind, "name": ghost.name}
            for ghost in ghosts.skipped(recording)
        ],
        "pending": _pending(recording, values) if waiting else [],
        "decisions": [
            {
                "verdict": d.verdict,
                "tool": d.tool,
                "args": values.json(d.args),
                "message": d.message,
            }
            for d in decisions.made(recording, shown.recordings[:place])
        ],
        "error": spans.error(recording.end.error if recording.end else None, recording.contents),
        "metadata": values.json(setting.get("metadata")),
        "context": values.json(setting.get("context")),
    }


def run_row(row: door.RunRow) -> schemas.RunRow:
    run, summary = row.run, row.summary
    return {
        "id": run.id,
        "thread": run.thread_id,
        "agent": run.agent,
        "number": run.number,
        "url": _url("runs", run.id),
        "status": str(run.status),
        "outcome": row.outcome,
        "reason": row.stop_reason,
        "now": summary.now,
        "question": summary.question,
        "answer": summary.answer,
        "model": summary.route,
        "model_calls": summary.model_calls,
        "tool_calls": summary.tool_calls,
        "stand_ins": summary.stand_ins,
        "usage": {
            "input_tokens": summary.input_tokens,
            "output_tokens": summary.output_tokens,
            "cost": summary.cost,
        },
        "started": run.started,
        "duration_ms": spans.milliseconds(summary.duration_us),
        "author": run.author,
        "stack_name": run.stack_name,
        "label": row.label,
        "tags": row.tags,
        "events": run.events,
        "dropped": run.dropped,
        "findings": [
            {
                "code": finding.code,
                "middleware": list(finding.middleware),
                "message": finding.message,
                "fix": finding.fix,
                "spans": [span_id(run.id, number) for number in finding.spans],
            }
            for finding in row.findings
        ],
    }


def thread_row(latest: door.RunRow) -> schemas.ThreadRow:
    return {**_head(latest.run.thread), "latest": run_row(latest)}


def progress(row: Thread) -> schemas.Progress:
    # In this order, so that the runs are final whenever `busy` is false.
    busy, runs = jobs.busy(row), threads.runs(row)
    return {
        "id": row.id,
        "busy": busy or any(run.active for run in runs),
        "runs": [
            {"id": r.id, "number": r.number, "status": r.status, "events": r.events} for r in runs
        ],
    }


def queued(run: Run) -> schemas.Queued:
    return {"id": run.thread_id, "run": run.id, "number": run.number, "url": _url("runs", run.id)}


def _head(row: Thread) -> schemas.ThreadHead:
    return {
        "id": row.id,
        "agent": row.agent,
        "url": _url("threads", row.id),
        "created": row.created,
        "origin": row.origin_id,
        "mode": row.mode or None,
        "inherited": row.inherited,
        "length": row.length,
    }


def _pending(recording: Recording, values: Values) -> list[schemas.Approval]:
    return [
        {
            "middleware": approval.asker,
            "tool": approval.tool,
            "args": values.json(approval.args),
            "description": approval.description,
            "allowed": list(approval.allowed),
            "value": values.json(approval.value),
        }
        for approval in decisions.pending(recording)
    ]


def _url(kind: str, id_: str) -> str:
    return f"{settings.TRACER_PUBLIC_URL}/{kind}/{id_}"
