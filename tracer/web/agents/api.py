"""Agents and their stacks in the API."""

from datetime import datetime
from typing import Any

from ninja import Field, Router, Schema

from tracer.recording.agents import HOOKS, Hook
from tracer.runner import catalog
from tracer.web.access.guards import Request, allow
from tracer.web.agents import directory

router = Router(tags=["agents"], auth=allow("read"))


class AgentRow(Schema):
    name: str
    description: str
    registered: bool = Field(description="Whether workers can run and replay it.")
    model: str
    tools: list[str]
    stack: list[str]
    runs: int
    latest: datetime | None


class AgentHook(Schema):
    middleware: str
    hook: Hook
    can_jump_to: list[str]
    file: str
    line: int
    source: str


class AgentDetail(AgentRow):
    context: dict[str, Any] | None = Field(description="The JSON Schema of its runtime context.")
    hooks: list[AgentHook] = Field(description="In the order that LangChain enters them.")


class AgentLoadError(Schema):
    source: str
    message: str
    traceback: str


class AgentList(Schema):
    items: list[AgentRow]
    load_errors: list[AgentLoadError]


@router.get("/agents", response=AgentList)
def list_agents(request: Request) -> dict[str, Any]:
    """Registered and recorded agents, and the code that workers could not load."""
    return {"items": list(map(_row, directory.everyone())), "load_errors": catalog.load_errors()}


@router.get("/agents/{path:name}", response=AgentDetail)
def get_agent(request: Request, name: str) -> dict[str, Any]:
    """One agent, with each hook's source and jump targets."""
    agent = directory.find(name)
    stack = {each.name: each.hooks for each in agent.code.stack}
    hooks = [
        AgentHook(
            middleware=middleware,
            hook=hook,
            can_jump_to=list((code := stack[middleware][hook]).can_jump_to),
            file=code.file,
            line=code.line,
            source=code.source,
        )
        for hook in HOOKS
        for middleware in agent.code.order(hook)
    ]
    return _row(agent) | {"context": agent.registered and agent.registered.context, "hooks": hooks}


def _row(agent: directory.Listing) -> dict[str, Any]:
    return {
        "name": agent.name,
        "description": agent.registered.description if agent.registered else "",
        "registered": agent.registered is not None,
        "model": agent.code.model,
        "tools": agent.code.tools,
        "stack": [each.name for each in agent.code.stack],
        "runs": agent.activity.runs if agent.activity else 0,
        "latest": agent.activity.latest if agent.activity else None,
    }
