"""Installs capture, once, after checking that the installed LangChain has what it relies on."""

import importlib
import inspect
from functools import cache, reduce
from importlib.metadata import version

REQUIRED: dict[str, dict[str, tuple[str, ...]]] = {
    "langchain.agents.factory": {
        "create_agent": ("model", "tools", "middleware", "system_prompt", "name"),
        "_get_can_jump_to": (),
        "StateGraph": (),
        "traceable": (),
    },
    "langchain.agents.middleware._trace_policy": {"_resolve": ()},
    "langchain_core.language_models": {
        "BaseChatModel._generate_with_cache": ("messages", "stop", "run_manager"),
        "BaseChatModel._agenerate_with_cache": ("messages", "stop", "run_manager"),
        "BaseChatModel._should_stream": ("async_api",),
        "BaseChatModel._convert_input": (),
        "BaseChatModel._get_ls_params": (),
    },
    "langchain_core.decisions.base": {
        "BaseDecisionModel._classify_and_record": ("request",),
        "BaseDecisionModel._aclassify_and_record": ("request",),
    },
    "langchain_core.tracers.event_stream": {"_AstreamEventsCallbackHandler": ()},
    "langgraph.prebuilt": {
        "ToolNode._execute_tool_sync": ("request", "input_type", "config"),
        "ToolNode._execute_tool_async": ("request", "input_type", "config"),
    },
    "langgraph.pregel.main": {
        "SyncPregelLoop._first": (),
        "SyncPregelLoop._put_checkpoint": ("metadata",),
        "AsyncPregelLoop.after_tick": (),
    },
    "langgraph.pregel._messages": {"StreamMessagesHandler": ()},
    "langgraph.types": {"Command._update_as_tuples": (), "_interrupt_id": ()},
}
"""By module: each name, with the parameters that it must take."""


class UnsupportedLangChainError(RuntimeError):
    pass


def check() -> None:
    for module, names in REQUIRED.items():
        for name, parameters in names.items():
            try:
                found = reduce(getattr, name.split("."), importlib.import_module(module))
                fits = not parameters or set(parameters) <= set(inspect.signature(found).parameters)  # type: ignore[arg-type]
            except (ImportError, AttributeError):
                fits = False
            if not fits:
                installed = ", ".join(f"{each} {version(each)}" for each in _PACKAGES)
                raise UnsupportedLangChainError(
                    f"Tracer cannot record with {installed}: {module}.{name} is missing or has "
                    "changed. Install the versions that middleware-tracer requires."
                )


_PACKAGES = ("langchain", "langchain-core", "langgraph")


@cache
def install() -> None:
    check()
    from tracer.capture import threads
    from tracer.capture.langchain_private import factory, loop, models, pauses, tools

    for seam in (factory, loop, models, pauses, tools, threads):
        seam.install()
