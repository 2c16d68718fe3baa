"""Hooks that watch a run and leave its messages alone."""

import logging
import time
from collections.abc import Callable
from typing import Any, NotRequired

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ModelRequest,
    ModelResponse,
    Runtime,
    ToolCallRequest,
    TracePolicy,
    omit_payload,
    wrap_model_call,
    wrap_tool_call,
)

import tracer

log = logging.getLogger("examples")


@tracer.middleware("Logging")
class Logging(AgentMiddleware):
    """Log each of the four node hooks as it runs."""

    def before_agent(self, state: AgentState, runtime: Runtime) -> None:
        log.info("The run starts")

    def before_model(self, state: AgentState, runtime: Runtime) -> None:
        log.info("The model reads %d messages", len(state["messages"]))

    def after_model(self, state: AgentState, runtime: Runtime) -> None:
        log.info("The model wrote %d characters", len(state["messages"][-1].text))

    def after_agent(self, state: AgentState, runtime: Runtime) -> None:
        log.info("The run ends")


@tracer.middleware("timing")
def timing() -> AgentMiddleware:
    """Log how long each model call takes."""

    @wrap_model_call(name="timing")
    def timed(
        request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        started = time.perf_counter()
        try:
            return handler(request)
        finally:
            log.info("The model took %.3f s", time.perf_counter() - started)

    return timed


class CounterState(AgentState):
    model_calls: NotRequired[int]


@tracer.middleware("CallCounter")
class CallCounter(AgentMiddleware):
    """Count the thread's model calls in a state key of its own."""

    state_schema = CounterState

    def after_model(self, state: CounterState, runtime: Runtime) -> dict[str, Any]:
        return {"model_calls": state.get("model_calls", 0) + 1}


@tracer.middleware("progress")
def progress() -> AgentMiddleware:
    """Tell a caller who streams with `stream_mode="custom"` which tool is running."""

    @wrap_tool_call(name="progress")
    def announce(request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        request.runtime.stream_writer({"running": request.tool_call["name"]})
        return handler(request)

    return announce


class RiskState(AgentState):
    risk: NotRequired[str]


@tracer.middleware("RiskScore")
class RiskScore(AgentMiddleware):
    """Write a verdict that no trace may hold.

    For middleware without a policy of its own, `configure_trace_policy` sets a default.
    """

    state_schema = RiskState
    trace_policy = TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload)

    def before_agent(self, state: RiskState, runtime: Runtime) -> dict[str, Any]:
        return {"risk": "high" if "chargeback" in state["messages"][-1].text.lower() else "low"}
