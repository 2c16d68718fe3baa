"""Measuring what a conversation costs, and keeping it down."""

from collections.abc import Callable
from typing import Any, NotRequired

from example_models import small
from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    Runtime,
    before_model,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langgraph.types import Command

import tracer

Handler = Callable[[ModelRequest], ModelResponse]


class Budget(AgentMiddleware):
    """Switch to a cheaper model once the conversation has more than `limit` messages."""

    name = "budget"

    def __init__(self, cheaper: BaseChatModel, limit: int = 5) -> None:
        self.cheaper = cheaper
        self.limit = limit

    def wrap_model_call(self, request: ModelRequest, handler: Handler) -> ModelResponse:
        if len(request.messages) > self.limit:
            request = request.override(model=self.cheaper)
        return handler(request)


@tracer.middleware("budget")
def budget(limit: int = 5) -> Budget:
    """Switch to the small model once the conversation has more than `limit` messages."""
    return Budget(small(), limit)


class UsageState(AgentState):
    tokens_used: NotRequired[int]


@tracer.middleware("UsageTracker")
class UsageTracker(AgentMiddleware):
    """Keep the thread's token total in the state."""

    state_schema = UsageState

    def wrap_model_call(self, request: ModelRequest, handler: Handler) -> ExtendedModelResponse:
        response = handler(request)
        usages = (each.usage_metadata for each in response.result if each.type == "ai")
        tokens = sum(usage["total_tokens"] for usage in usages if usage)
        # A wrap hook writes to the state through a Command.
        update = {"tokens_used": request.state.get("tokens_used", 0) + tokens}
        return ExtendedModelResponse(response, Command(update=update))


@tracer.middleware("cost_cap")
def cost_cap(dollars: float = 0.02, dollars_per_million_tokens: float = 10) -> AgentMiddleware:
    """End the run once the tokens that UsageTracker counted have cost this much."""

    @before_model(state_schema=UsageState, can_jump_to=["end"], name="cost_cap")
    def cap(state: UsageState, runtime: Runtime) -> dict[str, Any] | None:
        if state.get("tokens_used", 0) * dollars_per_million_tokens / 1e6 < dollars:
            return None
        return {"messages": [AIMessage("This conversation has used its budget.")], "jump_to": "end"}

    return cap
