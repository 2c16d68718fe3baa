"""Builds a registered agent, with its own stack or with another."""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.decisions.base import BaseDecisionModel
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable
from langgraph.graph.state import CompiledStateGraph

from tracer import registry
from tracer.capture.blueprints import Blueprint, blueprint_of
from tracer.capture.describe import model_facts
from tracer.recording.agents import WRAP_HOOKS
from tracer.runner.orders import Entry, Stack
from tracer.runner.worker import offers
from tracer.runner.worker.forms import Models
from tracer.runner.worker.loading import error_line

Graph = CompiledStateGraph[Any, Any, Any, Any]
Middleware = AgentMiddleware[Any, Any]
Substitute = Callable[[Middleware, Models], Middleware]


class BuildError(Exception):
    """Its message is written for the person who asked for the run."""


def build(agent: str, stack: Stack | None = None, substitute: Substitute | None = None) -> Graph:
    """`substitute` may replace each middleware of the finished list."""
    if agent not in registry.AGENTS:
        raise BuildError(f"This worker has no agent named {agent}.")
    graph: Graph = made(registry.AGENTS[agent])
    plan = blueprint(graph)
    if stack is None and substitute is None:
        return graph
    models = models_for(plan)
    arguments = dict(plan.arguments)
    if stack:
        arguments["middleware"] = [
            _catalogued(entry, models) if entry.offer else _own(entry, plan)
            for entry in stack.entries
        ]
    if stack and stack.model:
        if stack.model not in models:
            raise BuildError(f"This worker has no model named {stack.model}.")
        arguments["model"] = models[stack.model]()
    if substitute:
        arguments["middleware"] = [substitute(each, models) for each in arguments["middleware"]]
    rebuilt: Graph = create_agent(**arguments).with_config(graph.config)
    return rebuilt


def refusal_of(agent: str, entry: Entry) -> str:
    """What a catalogued middleware's own code says against its arguments; empty if nothing."""
    models = models_for(blueprint(build(agent)))
    try:
        _catalogued(entry, models)
    except BuildError as error:
        return error_line(error.__cause__) if error.__cause__ else str(error)
    return ""


def made(factory: Any) -> Any:
    """What a registered function returns. An agent or a model may also be registered as it is."""
    product = factory if isinstance(factory, Runnable) else factory()
    return asyncio.run(product) if inspect.iscoroutine(product) else product


def blueprint(graph: Any) -> Blueprint:
    if found := blueprint_of(graph):
        return found
    raise BuildError(f"The function returned a {type(graph).__name__}, not create_agent's agent.")


def models_in(plan: Blueprint) -> dict[str, Any]:
    """The agent's model, then those that its middleware hold, by name."""
    found: dict[str, Any] = {}
    for model in (plan.arguments["model"], *_held_models([vars(each) for each in plan.middleware])):
        found.setdefault(model_facts(model)["name"], model)
    return found


def models_for(plan: Blueprint | None) -> Models:
    """What makes each model that a stack may name: the registered ones, and the agent's own."""
    known = (models_in(plan) if plan else {}) | registry.MODELS
    return {name: partial(made, each) for name, each in known.items()}


def runs_async(graph: Graph, preferred: bool = False) -> bool:
    """Whether to run the agent in an event loop. Some hooks and tools work in only one way."""
    plan = blueprint(graph)
    own_tools = [tool for each in plan.middleware for tool in getattr(each, "tools", ())]
    tools = [*plan.arguments["tools"], *own_tools]
    if any(not hook.sync for each in plan.code.stack for hook in each.hooks.values()):
        return True
    sync_only = any(
        defines(type(each), hook) and not defines(type(each), f"a{hook}")
        for each in plan.middleware
        for hook in WRAP_HOOKS
    )
    return not sync_only and (preferred or any(map(_is_async_tool, tools)))


def defines(kind: Any, method: str) -> bool:
    inherited = getattr(AgentMiddleware, method)
    return getattr(kind, method, inherited) is not inherited


def _is_async_tool(tool: Any) -> bool:
    only_coroutine = getattr(tool, "coroutine", None) and not getattr(tool, "func", None)
    return bool(only_coroutine) or inspect.iscoroutinefunction(tool)


def _held_models(value: Any, depth: int = 3) -> Iterator[Any]:
    if isinstance(value, BaseChatModel | BaseDecisionModel):
        yield value
    elif depth and isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _held_models(item, depth - 1)


def _own(entry: Entry, plan: Blueprint) -> Middleware:
    for each in plan.middleware:
        if each.name == entry.name:
            return each
    raise BuildError(f"The agent no longer has middleware named {entry.name}.")


def _catalogued(entry: Entry, models: Models) -> Middleware:
    if (form := offers.forms().get(entry.offer)) is None:
        raise BuildError(f"This worker's catalogue has no {entry.offer}.")
    try:
        built = form.build(entry.arguments, models)
    except Exception as error:
        raise BuildError(f"{entry.name} could not be built. {error_line(error)}") from error
    if not isinstance(built, AgentMiddleware):
        raise BuildError(f"{entry.offer} returned a {type(built).__name__}, not a middleware.")
    return built
