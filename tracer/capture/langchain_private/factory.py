"""Wraps hooks while `create_agent` builds its graph.

The names are replaced inside the factory's module, so it does not matter who imported
`create_agent`, or when. The middleware objects themselves are left alone.
"""

import inspect
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, cast

from langchain.agents import factory
from langgraph.graph import StateGraph
from langsmith import traceable

from tracer.capture import blueprints, node_hooks, wrap_hooks
from tracer.capture.feed import report_fault
from tracer.recording.agents import NODE_HOOKS, WRAP_HOOKS, Hook

_LIBRARIES = ("langchain", "deepagents", "langgraph")


def install() -> None:
    vars(factory).update(StateGraph=_Graph, traceable=_traceable)


class _Graph(StateGraph[Any, Any, Any, Any]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._blueprint = None
        try:
            self._blueprint = _blueprint(sys._getframe(1))
        except Exception as error:
            report_fault(error)

    def add_node(self, node: Any, action: Any = None, **kwargs: Any) -> Any:
        if self._blueprint and isinstance(node, str):
            name, _, hook = node.rpartition(".")
            if node == "model":
                setattr(action, blueprints.ATTRIBUTE, self._blueprint)
            elif name in self._blueprint.policies and hook in NODE_HOOKS:
                if action.func:
                    action.func = node_hooks.recorded(action.func, hook, name)
                if action.afunc:
                    action.afunc = node_hooks.arecorded(action.afunc, hook, name)
        return super().add_node(node, action, **kwargs)

    def add_conditional_edges(self, source: str, *args: Any, **kwargs: Any) -> Any:
        if self._blueprint:
            self._blueprint.branching.add(source)
        return super().add_conditional_edges(source, *args, **kwargs)


def _blueprint(frame: FrameType) -> blueprints.Blueprint:
    given = inspect.getargvalues(frame)
    arguments = {name: given.locals[name] for name in given.args}
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_LIBRARIES):
        frame = frame.f_back
    return blueprints.Blueprint(arguments, frame.f_code.co_filename)


def _traceable(*, name: str, **options: Any) -> Callable[[Any], Any]:
    """The factory passes each wrap hook through here, named `MIDDLEWARE.METHOD`."""
    middleware, _, method = name.rpartition(".")
    hook = cast(Hook, method.removeprefix("a"))
    trace = traceable(name=name, **options)
    if hook not in WRAP_HOOKS:
        return cast(Callable[[Any], Any], trace)
    recorded = wrap_hooks.recorded if hook == method else wrap_hooks.arecorded

    def wrap(function: Any) -> Any:
        wrapper = recorded(function, hook, middleware)
        # LangSmith asks at every call, and would have to unwrap it each time.
        vars(wrapper)["__signature__"] = inspect.signature(function)
        return trace(wrapper)

    return wrap
