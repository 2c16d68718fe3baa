"""Keeping a long conversation short."""

from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, Runtime, before_model
from langchain_core.messages import RemoveMessage
from pydantic import PositiveInt

import tracer


@tracer.middleware("trim")
def trim(keep: PositiveInt = 10, keep_first: bool = True) -> AgentMiddleware:
    """Remove all but the last `keep` messages and, optionally, the first."""

    @before_model(name="trim")
    def remove_old(state: AgentState, runtime: Runtime) -> dict[str, Any] | None:
        messages = state["messages"]
        cut = max(0, len(messages) - keep)
        # Providers refuse a tool's result whose call is gone, so the call is kept too.
        while cut and messages[cut].type == "tool":
            cut -= 1
        old = messages[1 if keep_first else 0 : cut]
        # Returning a shorter list would remove nothing: LangGraph merges messages by id.
        return {"messages": [RemoveMessage(each.id) for each in old]} if old else None

    return remove_old
