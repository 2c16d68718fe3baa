"""Small questions that only LangChain's private names can answer."""

from collections.abc import Sequence
from types import FunctionType
from typing import Any

from langchain.agents import factory
from langchain.agents.middleware import _trace_policy, types
from langchain_core.language_models import BaseChatModel
from langgraph.types import Command, TracePolicy


def effective_policy(own: TracePolicy | None) -> TracePolicy | None:
    return _trace_policy._resolve(own)


def declared_jumps(middleware: Any, hook: str) -> tuple[str, ...]:
    return tuple(factory._get_can_jump_to(middleware, hook))


def updates_of(command: Command[Any]) -> Sequence[tuple[str, Any]]:
    return command._update_as_tuples()


def tracing_parameters(model: Any) -> dict[str, Any]:
    try:
        return dict(model._get_ls_params()) if isinstance(model, BaseChatModel) else {}
    except Exception:
        return {}


def decorated_function(method: FunctionType) -> FunctionType:
    """The user's function behind a method that `@before_model` or its kin made."""
    if method.__module__ == types.__name__:
        cells = dict(zip(method.__code__.co_freevars, method.__closure__ or (), strict=True))
        if "func" in cells and isinstance(function := cells["func"].cell_contents, FunctionType):
            return function
    return method
