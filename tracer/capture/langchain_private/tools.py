"""Records tool calls: the agent's own, below every middleware, and those that hooks make."""

from collections.abc import Sequence
from typing import Any

from langchain_core.tools import BaseTool
from langgraph._internal._constants import CONF, CONFIG_KEY_SEND
from langgraph.prebuilt import ToolNode

from tracer.capture import context
from tracer.capture.calls import CallSpan, acall, call, tool_span
from tracer.capture.langchain_private.patching import around


def install() -> None:
    around(ToolNode, "_execute_tool_sync", _execute)
    around(ToolNode, "_execute_tool_async", _aexecute)
    around(BaseTool, "run", _run)
    around(BaseTool, "arun", _arun)


def _execute(real: Any, node: Any, request: Any, input_type: Any, config: Any) -> Any:
    span = _agents_span(request)
    config = _watching_writes(span, config) if span else config
    return call(span, lambda: real(node, request, input_type, config))


async def _aexecute(real: Any, node: Any, request: Any, input_type: Any, config: Any) -> Any:
    span = _agents_span(request)
    config = _watching_writes(span, config) if span else config
    return await acall(span, lambda: real(node, request, input_type, config))


def _run(real: Any, tool: Any, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
    span = _hooks_span(tool, tool_input, kwargs)
    return call(span, lambda: real(tool, tool_input, *args, **kwargs))


async def _arun(real: Any, tool: Any, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
    span = _hooks_span(tool, tool_input, kwargs)
    return await acall(span, lambda: real(tool, tool_input, *args, **kwargs))


def _agents_span(request: Any) -> CallSpan | None:
    place = context.here()
    return tool_span(request, request.tool_call, request.tool, place) if place else None


def _hooks_span(tool: Any, arguments: Any, options: dict[str, Any]) -> CallSpan | None:
    place = context.here()
    if place is None or place.span is None or isinstance(place.span, CallSpan) or place.attempt:
        return None
    asked = {"name": tool.name, "args": arguments, "id": options.get("tool_call_id")}
    return tool_span(tool, asked, tool, place)


def _watching_writes(span: CallSpan, config: Any) -> Any:
    """Some tools, such as deepagents' `write_file`, send their writes straight to the graph."""
    send = config.get(CONF, {}).get(CONFIG_KEY_SEND)
    if send is None:
        return config

    seen = span.writes  # Holding the span would make a cycle, and keep the run's objects alive.

    def watched(writes: Sequence[tuple[str, Any]]) -> None:
        writes = list(writes)
        seen.extend(writes)
        send(writes)

    span.send = watched
    return {**config, CONF: {**config[CONF], CONFIG_KEY_SEND: watched}}
