"""Traces as LangSmith's runs, and threads as its dataset examples."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from tracer.analysis.change import as_text
from tracer.recording.values import Message
from tracer.store.door import Shown
from tracer.store.models import EPOCH, Status
from tracer.web.outbound.traces import ROLES, Node
from tracer.web.threads.values import Values

_RUN_TYPES = {"model": "llm", "tool": "tool"}
_OLDEST = timedelta(hours=23)
"""LangSmith refuses a run that started over a day ago."""


def runs(nodes: list[Node], project: str) -> Iterator[dict[str, Any]]:
    """The ids follow from the project and the spans, so a second push adds nothing."""
    root, now = nodes[0], datetime.now(UTC)
    age = now - _time(root.micros[0])
    shift = age if age > _OLDEST else timedelta()
    ids = {node.key: uuid5(NAMESPACE_URL, f"tracer:{project}:{node.key}") for node in nodes}
    orders: dict[str, str] = {}
    for node in nodes:
        start, end = (_time(each) + shift for each in node.micros)
        outer = f"{orders[node.parent.key]}." if node.parent else ""
        orders[node.key] = f"{outer}{start:%Y%m%dT%H%M%S%fZ}{ids[node.key]}"
        inputs, outputs = _payloads(node)
        yield {
            "id": ids[node.key],
            "trace_id": ids[root.key],
            "parent_run_id": ids[node.parent.key] if node.parent else None,
            "dotted_order": orders[node.key],
            "session_name": project,
            "name": node.name,
            "run_type": _RUN_TYPES.get(node.kind, "chain"),
            "start_time": start,
            "end_time": end,
            "inputs": Values().json(inputs),
            "outputs": Values().json(outputs),
            "error": ": ".join(filter(None, node.error)) if node.error else None,
            "tags": [] if node.span else node.row.tags,
            "extra": {"metadata": _metadata(node)},
        }


def example(shown: Shown, dataset: str) -> dict[str, Any] | None:
    """The last answer that the thread gave, and the conversation that led to it."""
    completed = (place for place, run in enumerate(shown.runs) if run.status == Status.COMPLETED)
    if (last := max(completed, default=None)) is None or not (
        answer := shown.recordings[last].answer
    ):
        return None
    turn = reversed(shown.recordings[: last + 1])
    asked = next((each for each in turn if each.start and not each.start.resumed), None)
    sides = (asked.state_before, asked.input) if asked else ()
    messages = [message for side in sides if side for message in side.messages]
    return {
        "id": uuid5(NAMESPACE_URL, f"tracer:{dataset}:{shown.runs[last].id}"),
        "inputs": {"messages": [_chat(each) for each in messages]},
        "reference_outputs": {"messages": [_chat(answer)]},
        "metadata": {"tracer_thread": shown.thread.id, "agent": shown.thread.agent},
    }


def _time(micros: int) -> datetime:
    return EPOCH + timedelta(microseconds=micros)


def _payloads(node: Node) -> tuple[dict[str, Any], dict[str, Any]]:
    if node.kind == "tool":
        arguments = node.given("args")
        inputs = arguments if isinstance(arguments, dict) else {"input": arguments}
        return inputs, {"output": "\n".join(map(as_text, node.replies))}
    if node.kind not in ("run", "model"):
        return {}, {"changes": node.changes}
    outputs: dict[str, Any] = {"messages": [_chat(each) for each in node.replies]}
    if node.span and node.span.end and (used := node.span.end.usage):
        tokens = {"input_tokens": used.input, "output_tokens": used.output}
        outputs["usage_metadata"] = {**tokens, "total_tokens": used.input + used.output}
    return {"messages": [_chat(each) for each in node.prompt]}, outputs


def _metadata(node: Node) -> dict[str, Any]:
    metadata = {f"tracer_{name}": value for name, value in node.facts.items()}
    metadata["thread_id"] = node.row.run.thread_id
    metadata["tracer_started"] = _time(node.micros[0]).isoformat()
    if node.span and node.kind == "model":
        metadata |= {"ls_model_name": node.name, "ls_provider": node.span.start.provider}
    return metadata


def _chat(message: Message) -> dict[str, Any]:
    """OpenAI's form, which LangSmith shows as a conversation."""
    values = Values()
    calls = [
        {
            "id": call.get("id"),
            "type": "function",
            "function": {
                "name": call.get("name"),
                "arguments": json.dumps(values.json(call.get("args")), ensure_ascii=False),
            },
        }
        for call in message.tool_calls
    ]
    extras = {"tool_calls": calls, "tool_call_id": message.tool_call_id, "name": message.name}
    chat = {"role": ROLES.get(message.role, message.role), "content": message.content}
    return dict(values.json(chat | {name: value for name, value in extras.items() if value}))
