"""A trace as OpenTelemetry spans, named by the GenAI semantic conventions."""

import json
from hashlib import blake2b
from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from tracer.analysis.change import as_text
from tracer.recording.values import Message
from tracer.web.outbound.traces import ROLES, Node
from tracer.web.threads.values import Values

_OPERATIONS = {"run": "invoke_agent", "model": "chat", "tool": "execute_tool"}


def request(agent: str, spans: list[Span]) -> bytes:
    export = ExportTraceServiceRequest()
    service = export.resource_spans.add()
    service.resource.attributes.extend(_attributes({"service.name": agent}))
    scope = service.scope_spans.add(spans=spans)
    scope.scope.name = "tracer"
    return bytes(export.SerializeToString())


def span(node: Node) -> Span:
    operation, (start, end), error = _OPERATIONS.get(node.kind), node.micros, node.error
    attributes = {
        "gen_ai.operation.name": operation,
        "gen_ai.conversation.id": node.row.run.thread_id,
        "error.type": error[0] if error else None,
        **_details(node),
        **{f"tracer.{name}": value for name, value in node.facts.items()},
    }
    return Span(
        trace_id=bytes.fromhex(node.row.run.id),
        span_id=_span_id(node),
        parent_span_id=_span_id(node.parent) if node.parent else b"",
        name=f"{operation} {node.name}" if operation else node.name,
        kind=Span.SPAN_KIND_CLIENT if node.kind == "model" else Span.SPAN_KIND_INTERNAL,
        start_time_unix_nano=start * 1000,
        end_time_unix_nano=end * 1000,
        attributes=_attributes(attributes),
        status=Status(code=Status.STATUS_CODE_ERROR, message=error[1]) if error else None,
    )


def _details(node: Node) -> dict[str, Any]:
    if node.span is None:
        return {"gen_ai.agent.name": node.name, **_messages(node)}
    start, end = node.span.start, node.span.end
    if node.kind == "model":
        usage = end.usage if end else None
        return {
            "gen_ai.provider.name": start.provider,
            "gen_ai.request.model": node.name,
            "gen_ai.response.model": end.model if end else None,
            "gen_ai.usage.input_tokens": usage.input if usage else None,
            "gen_ai.usage.output_tokens": usage.output if usage else None,
            **_messages(node),
        }
    if node.kind == "tool":
        return {
            "gen_ai.tool.name": node.name,
            "gen_ai.tool.call.id": as_text(node.given("id")),
            "gen_ai.tool.call.arguments": _json(node.given("args")),
            "gen_ai.tool.call.result": "\n".join(map(as_text, node.replies)),
        }
    # The conventions have no kind for a hook, and Phoenix would label it as unknown.
    return {"tracer.changes": _json(node.changes), "openinference.span.kind": "CHAIN"}


def _messages(node: Node) -> dict[str, str | None]:
    replies = [
        {**_message(each), "finish_reason": "tool_call" if each.tool_calls else "stop"}
        for each in node.replies
    ]
    return {
        "gen_ai.input.messages": _json([_message(each) for each in node.prompt]),
        "gen_ai.output.messages": _json(replies),
    }


def _message(message: Message) -> dict[str, Any]:
    parts: list[dict[str, Any]] = []
    if message.role == "tool":
        answer = {"id": message.tool_call_id, "response": as_text(message)}
        parts.append({"type": "tool_call_response", **answer})
    elif message.text:
        parts.append({"type": "text", "content": message.text})
    parts += [
        {"type": "tool_call", "id": c.get("id"), "name": c.get("name"), "arguments": c.get("args")}
        for c in message.tool_calls
    ]
    return {"role": ROLES.get(message.role, message.role), "parts": parts}


def _span_id(node: Node) -> bytes:
    return blake2b(node.key.encode(), digest_size=8).digest()


def _json(value: Any) -> str | None:
    return json.dumps(Values().json(value), ensure_ascii=False) if value else None


def _attributes(values: dict[str, Any]) -> list[KeyValue]:
    given = ((key, value) for key, value in values.items() if value not in (None, ""))
    return [KeyValue(key=key, value=_value(value)) for key, value in given]


def _value(value: Any) -> AnyValue:
    match value:
        case bool():
            return AnyValue(bool_value=value)
        case int():
            return AnyValue(int_value=value)
        case float():
            return AnyValue(double_value=value)
        case list():
            return AnyValue(array_value=ArrayValue(values=map(_value, value)))
    return AnyValue(string_value=value)
