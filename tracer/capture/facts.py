"""What is recorded of a model or a tool."""

from typing import Any

from langchain_core.runnables import RunnableBinding, RunnableWithFallbacks
from langchain_core.tools import BaseTool

from tracer.capture.credentials import remember_keys
from tracer.capture.langchain_private.names import tracing_parameters

_SAMPLING = ("temperature", "max_tokens", "stop", "top_p", "seed", "reasoning_effort")
_WRAPPERS = (RunnableBinding, RunnableWithFallbacks)
_REMEMBERED_MODELS = 64
_models: dict[int, tuple[object, dict[str, Any], dict[str, Any]]] = {}


def model_facts(model: Any) -> dict[str, Any]:
    """The model's name, provider and sampling settings. Do not change the result."""
    attributes = getattr(model, "__dict__", {})
    known = _models.get(id(model))
    if known and known[1] == attributes:
        return known[2]
    if isinstance(model, _WRAPPERS):
        return model_facts(model.bound if isinstance(model, RunnableBinding) else model.runnable)
    remember_keys(model)
    parameters = tracing_parameters(model)
    name = parameters.get("ls_model_name") or attributes.get("model") or type(model).__name__
    facts = {"name": name if isinstance(name, str) else type(model).__name__}
    facts["provider"] = str(parameters.get("ls_provider", ""))
    for setting in _SAMPLING:
        if (value := parameters.get(f"ls_{setting}", attributes.get(setting))) is not None:
            facts[setting] = value
    if len(_models) >= _REMEMBERED_MODELS:
        _models.clear()
    _models[id(model)] = (model, dict(attributes), facts)  # Holding it keeps its id its own.
    return facts


def tool_facts(tool: Any) -> dict[str, Any]:
    """A tool, or a provider's description of one, as a dictionary with a name."""
    if isinstance(tool, BaseTool):
        return {"name": tool.name, "description": tool.description}
    if isinstance(tool, dict):
        described = tool["function"] if isinstance(tool.get("function"), dict) else tool
        return {"name": described.get("title") or described.get("type") or "tool", **described}
    return {"name": getattr(tool, "__name__", type(tool).__name__)}
