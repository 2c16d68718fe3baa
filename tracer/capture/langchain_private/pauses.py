"""Notes each pause where `interrupt` raises it, since a hook may catch its own."""

from collections.abc import Callable
from typing import Any

from langchain_core.runnables.config import var_child_runnable_config
from langgraph import types

from tracer.capture import context
from tracer.capture.langchain_private.patching import around


def install() -> None:
    around(types, "_interrupt_id", _pausing)  # `interrupt` calls it only as it raises.


def _pausing(real: Callable[..., str], *args: Any, **kwargs: Any) -> str:
    place = context.here()
    if place and (span := place.span) and not place.attempt:
        metadata = (var_child_runnable_config.get() or {}).get("metadata") or {}
        # In any other node, the pause belongs to a graph that the hook runs by itself.
        if metadata.get("langgraph_node") in (f"{span.name}.{span.kind}", "model", "tools"):
            span.paused = True
    return real(*args, **kwargs)
