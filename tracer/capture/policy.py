"""What a TracePolicy, and the options of `tracer.init`, let through of one payload."""

import copy
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from langchain_core.runnables import Runnable
from langgraph.types import TracePolicy, omit_payload

from tracer.capture.langchain_private.names import effective_policy
from tracer.recording.events import Hidden
from tracer.recording.values import Cut

Processor = Callable[[Any], Any]
_SHALLOW_LEVELS = 3
"""A payload's outer levels are copied apart, so that one lock does not cost its neighbours."""


class Rule(NamedTuple):
    processor: Processor
    by: Literal["middleware", "default", "init"]


class Rules(NamedTuple):
    inputs: tuple[Rule, ...] = ()
    outputs: tuple[Rule, ...] = ()


def rules_of_options(hide_inputs: bool | Processor, hide_outputs: bool | Processor) -> Rules:
    def rules(hide: bool | Processor) -> tuple[Rule, ...]:
        return (Rule(hide if callable(hide) else omit_payload, "init"),) if hide else ()

    return Rules(rules(hide_inputs), rules(hide_outputs))


def rules_of_hook(own: TracePolicy | None, options: Rules) -> Rules:
    policy = effective_policy(own)
    if policy is None:
        return options
    by: Literal["middleware", "default"] = "default" if own is None else "middleware"
    inputs = (Rule(policy.process_inputs, by),) if policy.process_inputs else ()
    outputs = (Rule(policy.process_outputs, by),) if policy.process_outputs else ()
    return Rules(inputs + options.inputs, outputs + options.outputs)


def process(rules: tuple[Rule, ...], payload: Any) -> tuple[dict[str, Any] | None, Hidden]:
    """The fields that may be recorded, if any, and why they are not the payload's own."""
    for processor, by in rules:
        if processor is omit_payload:
            return None, Hidden("omitted", by, "omit_payload")
    for processor, by in rules:
        name = getattr(processor, "__name__", type(processor).__name__)
        try:
            payload = processor(_copy(payload, _SHALLOW_LEVELS))
        except Exception:
            return None, Hidden("failed", by, name)
    return {"value": payload}, Hidden("transformed", by, name)


def _copy(value: Any, levels: int) -> Any:
    if isinstance(value, Runnable):  # Models and tools hold clients, which cannot be copied.
        return copy.copy(value)
    if levels and type(value) is dict:
        return {key: _copy(item, levels - 1) for key, item in value.items()}
    if levels and type(value) is list:
        return [_copy(item, levels - 1) for item in value]
    try:
        return copy.deepcopy(value)
    except Exception:
        return Cut(f"{type(value).__qualname__} object")
