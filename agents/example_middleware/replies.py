"""Changing what the model said. A message returned with the same id replaces the original."""

from typing import Any

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    Runtime,
    after_agent,
    after_model,
)

import tracer


@tracer.middleware("reword")
def reword(old: str = "waiting for stock", new: str = "on its way to us") -> AgentMiddleware:
    """Replace a phrase in each reply."""

    @after_model(name="reword")
    def replace(state: AgentState, runtime: Runtime) -> dict[str, Any] | None:
        reply = state["messages"][-1]
        if old not in reply.text:
            return None
        return {"messages": [reply.model_copy(update={"content": reply.text.replace(old, new)})]}

    return replace


@tracer.middleware("disclaimer")
def disclaimer(text: str = "This answer was written by an AI.") -> AgentMiddleware:
    """Append a sentence to the final answer."""

    @after_agent(name="disclaimer")
    def append(state: AgentState, runtime: Runtime) -> dict[str, Any] | None:
        answer = state["messages"][-1]
        if answer.type != "ai":
            return None
        return {"messages": [answer.model_copy(update={"content": f"{answer.text}\n\n{text}"})]}

    return append
