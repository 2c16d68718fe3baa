"""The agent that the stored data was recorded from. If it changes, that data stops replaying."""

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, PIIMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool

import tracer


class Clerk(BaseChatModel):
    """Calls the tool that a message's first word names, then reads out its result."""

    model_name: str = "clerk"
    _llm_type = property(lambda self: "clerk")

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        last = messages[-1]
        if last.type == "tool":
            reply = AIMessage(last.text[:40])
        else:
            name, order = last.text.lower().split()[:2]
            call = {"name": name, "args": {"order": order}, "id": f"call-{len(messages)}"}
            reply = AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=reply)])


@tool
def track(order: str) -> str:
    """Say where an order is, at a length that is stored apart."""
    return f"Order {order} is on its way.".ljust(40) + "It passed a depot. " * 2_000


@tool
def refund(order: str) -> str:
    """Refund an order."""
    return f"Order {order} is refunded."


@tracer.agent("shop")
def shop():
    stack = [PIIMiddleware("email"), HumanInTheLoopMiddleware({"refund": True})]
    return create_agent(Clerk(), [track, refund], middleware=stack)
