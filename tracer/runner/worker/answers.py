"""Gives back what a recorded call gave: its result, its error or its pause."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.errors import GraphInterrupt
from langgraph.types import Command, Interrupt

from tracer.capture.interception import Call
from tracer.recording.spans import Span
from tracer.runner import approvals
from tracer.runner.worker.reviving import error_of, prefixed, revive


def answer(span: Span, call: Call) -> Any:
    output: Mapping[str, Any] = span.output or {}
    writes = [(key, each) for key, values in prefixed(output, "write").items() for each in values]
    if writes and call.send:
        call.send(writes)
    raise_as_recorded(span)
    if call.kind == "tool":
        return tool_result(span, call.input.get("id"))
    return revive(output["value"] if call.kind == "decision" else output["messages"][0])


def raise_as_recorded(span: Span) -> None:
    if span.end and span.end.error:
        raise error_of(span.end.error, span.contents)
    if span.end and span.status == "interrupted":
        pauses = approvals.pauses(span.contents.snapshot(span.end.interrupts))
        raise GraphInterrupt([Interrupt(**revive(each)) for each in pauses])


def tool_result(span: Span, call_id: str | None) -> Any:
    """The recorded result, addressed to the present call: a live model makes up its own ids."""
    output: Mapping[str, Any] = span.output or {}
    if "value" in output:
        return revive(output["value"])
    messages, update = revive(output.get("messages", [])), prefixed(output, "update")
    recorded_id = span.input.get("id") if span.input else call_id
    for message in (*messages, *update.get("messages", ())):
        if isinstance(message, ToolMessage) and message.tool_call_id == recorded_id and call_id:
            message.tool_call_id, message.id = call_id, None
    if update or "goto" in output or not messages:
        goto, graph = revive(output.get("goto", ())), output.get("graph")
        messages.append(Command(update=update or None, goto=goto, graph=graph))
    return messages[0] if len(messages) == 1 else messages
