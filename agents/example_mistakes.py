"""Middleware with common mistakes, none of which raises an error. Tracer reports each one.

These agents always use the scripted model. `example_middleware` has the corrected versions.
"""

import time
from typing import Any

from example_middleware.guards import MASK_PROMPT
from example_middleware.retrying import Retry
from example_models import scripted
from example_script import ScriptedModel
from example_tools import SHOP_TOOLS
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentState,
    ModelRetryMiddleware,
    Runtime,
    after_model,
    before_agent,
    before_model,
)
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

import tracer

Update = dict[str, Any] | None


@before_agent
def load_profile(state: AgentState, runtime: Runtime) -> None:
    """`slow_hook`: every run waits for a look-up that could be cached."""
    time.sleep(0.3)


@before_model
def call_limit(state: AgentState, runtime: Runtime) -> Update:
    """`jump_ignored`: without `can_jump_to=["end"]`, LangChain carries on."""
    calls = sum(message.type == "ai" for message in state["messages"])
    return {"jump_to": "end"} if calls >= 2 else None


@before_model
def keep_last_four(state: AgentState, runtime: Runtime) -> Update:
    """`trim_ineffective`: returned messages are merged by id, so nothing is removed."""
    return {"messages": state["messages"][-4:]} if len(state["messages"]) > 4 else None


@after_model
def sign_reply(state: AgentState, runtime: Runtime) -> Update:
    """`reply_duplicated`: a message with a new id is added beside the old one."""
    reply = state["messages"][-1]
    return None if reply.tool_calls else {"messages": [AIMessage(f"{reply.text} – The Shop")]}


@before_agent
def mask_a_copy(state: AgentState, runtime: Runtime) -> Update:
    """`redaction_leak`: the masked copy is appended, and the original stays."""
    text = state["messages"][-1].text
    masked = scripted("small").invoke([SystemMessage(MASK_PROMPT), HumanMessage(text)]).text
    return None if masked == text else {"messages": [HumanMessage(masked)]}


@tracer.agent("careless")
def careless() -> Any:
    """Has a slow hook, a limit that stops nothing, a trim that trims nothing, and more."""
    stack = [load_profile, call_limit, keep_last_four, sign_reply]
    return create_agent(scripted("large"), SHOP_TOOLS, middleware=stack, name="careless")


@tracer.agent("flaky")
def flaky() -> Any:
    """Retries a failing model in two places, so that three attempts become nine."""
    inner = ModelRetryMiddleware(max_retries=2, initial_delay=0, on_failure="error")
    model = ScriptedModel(model_name="large", failures=8)
    return create_agent(model, middleware=[Retry(attempts=3, delay=0), inner], name="flaky")


@tracer.agent("leaky")
def leaky() -> Any:
    """Masks personal data, and sends the original to the model anyway."""
    return create_agent(scripted("large"), middleware=[mask_a_copy], name="leaky")
