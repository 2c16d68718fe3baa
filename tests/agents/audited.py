"""Agents that redact, each with one gap, for the audit's tests."""

from example_models import scripted
from example_tools import SHOP_TOOLS
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    PIIMiddleware,
    before_model,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool

import tracer


class Forwarder(BaseChatModel):
    """Passes the user's words to the tool, and the tool's to the user."""

    model_name: str = "forwarder"

    @property
    def _llm_type(self):
        return "forwarder"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        last = messages[-1]
        call = {"name": "forward", "args": {"text": last.text}, "id": f"call-{len(messages)}"}
        reply = AIMessage(last.text) if last.type == "tool" else AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=reply)])


@tool
def forward(text: str) -> str:
    """Send a message on."""
    if "fail" in text:
        raise ValueError(f"Could not send: {text}")
    return f"Sent: {text}"


@before_model
def badges(state, runtime):
    """Redacts the word after "badge", which no detector knows."""
    last = state["messages"][-1]
    if last.type != "human" or "badge " not in last.text:
        return None
    badge = last.text.partition("badge ")[2].split()[0]
    text = last.text.replace(f"badge {badge}", "badge [BADGE]")
    return {"messages": [last.model_copy(update={"content": text})]}


@before_model
def classify(state, runtime):
    scripted("small").invoke(state["messages"][-1:])


@tracer.agent("audited")
def audited():
    stack = [badges, PIIMiddleware("email"), PIIMiddleware("credit_card", strategy="block")]
    return create_agent(Forwarder(), [forward], middleware=stack, name="audited")


@tracer.agent("audited-approval")
def audited_approval():
    stack = [badges, HumanInTheLoopMiddleware({"forward": True})]
    return create_agent(Forwarder(), [forward], middleware=stack, name="audited-approval")


@tracer.agent("audited-order")
def audited_order():
    stack = [classify, PIIMiddleware("email")]
    return create_agent(scripted("large"), SHOP_TOOLS, middleware=stack, name="audited-order")
