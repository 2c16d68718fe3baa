"""An HR assistant whose prompt and tools depend on who is asking.

Try: "What is the salary of Sam?", with the context {"name": "Kim", "role": "manager"} and without.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from example_middleware.guards import loop_guard
from example_models import Models, example
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
    dynamic_prompt,
    wrap_model_call,
    wrap_tool_call,
)
from langchain_core.messages import SystemMessage
from langchain_core.tools import tool

Handler = Callable[[ModelRequest], ModelResponse]
log = logging.getLogger("hr.audit")

HANDBOOK = {
    "remote": "You may work remotely for up to three days a week.",
    "parental": "Parental leave is 26 weeks on full pay.",
    "expense": "Claim expenses within 30 days, with a receipt.",
}
TOOLS_BY_ROLE = {"employee": {"leave_balance"}, "manager": {"leave_balance", "look_up_salary"}}


@dataclass
class Caller:
    """The runtime context. The run form and the API take it as JSON."""

    name: str = "a colleague"
    role: str = "employee"


@tool
def leave_balance(employee: str) -> str:
    """Tell how many days of leave an employee has left."""
    return f"{employee} has 12 days of leave left."


@tool
def look_up_salary(employee: str) -> str:
    """Tell an employee's salary."""
    return f"{employee} earns $72,000 a year."


def caller_of(request: ModelRequest | ToolCallRequest) -> Caller:
    return request.runtime.context or Caller()


@dynamic_prompt
def personal_prompt(request: ModelRequest) -> str:
    caller = caller_of(request)
    return f"You are an HR assistant. You are talking to {caller.name} ({caller.role})."


@wrap_model_call
def handbook(request: ModelRequest, handler: Handler) -> ModelResponse:
    """Add retrieved text to this one request. The conversation's state does not keep it."""
    question = next((m.text for m in reversed(request.messages) if m.type == "human"), "")
    passages = [text for word, text in HANDBOOK.items() if word in question.lower()]
    if not passages:
        return handler(request)
    prompt = f"{request.system_prompt or ''}\n\nHandbook: {' '.join(passages)}"
    return handler(request.override(system_message=SystemMessage(prompt)))


@wrap_model_call
def tools_by_role(request: ModelRequest, handler: Handler) -> ModelResponse:
    """Offer the model only the tools that the caller may use."""
    allowed = TOOLS_BY_ROLE.get(caller_of(request).role, set())
    return handler(request.override(tools=[t for t in request.tools if t.name in allowed]))


@wrap_tool_call
def audit_log(request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
    """Log who used which tool, without the arguments, which may be personal."""
    log.info("A %s called %s", caller_of(request).role, request.tool_call["name"])
    return handler(request)


@example("hr-assistant")
def hr_assistant(model: Models) -> Any:
    """Answers from the handbook, and shows salaries only to managers."""
    return create_agent(
        model("large"),
        [leave_balance, look_up_salary],
        middleware=[loop_guard(), personal_prompt, handbook, tools_by_role, audit_log],
        context_schema=Caller,
        name="hr-assistant",
    )
