"""What the operator's code has registered by name. Requests choose among these, and no others."""

from collections.abc import Callable
from typing import Any, TypeVar

Factory = TypeVar("Factory", bound=Callable[..., Any])

AGENTS: dict[str, Callable[..., Any]] = {}
MIDDLEWARE: dict[str, Callable[..., Any]] = {}
MODELS: dict[str, Callable[..., Any]] = {}


def agent(name: str) -> Callable[[Factory], Factory]:
    """Register a function that builds an agent, so that workers can run and replay it."""
    return _registrar(AGENTS, "agent", name)


def middleware(name: str) -> Callable[[Factory], Factory]:
    """Offer a middleware class, or a function that returns a middleware, in the stack editor."""
    return _registrar(MIDDLEWARE, "middleware", name)


def model(name: str) -> Callable[[Factory], Factory]:
    """Offer the chat model that a function returns to stacks and replays."""
    return _registrar(MODELS, "model", name)


def _registrar(
    table: dict[str, Callable[..., Any]], kind: str, name: str
) -> Callable[[Factory], Factory]:
    if not isinstance(name, str) or not name.strip():
        raise TypeError(f'tracer.{kind} needs a name, as in @tracer.{kind}("name").')

    def register(factory: Factory) -> Factory:
        table[name] = factory
        return factory

    return register
