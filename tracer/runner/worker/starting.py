"""Readies a worker before its pool forks, so that every job inherits the imports."""

import gc
import importlib
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import langsmith
from langchain.agents import create_agent
from langchain.agents import middleware as lc
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from msgspec import Struct
from msgspec.structs import replace

from tracer.capture.langchain_private import contract
from tracer.capture.local import record
from tracer.runner import orders
from tracer.runner.catalog import Catalog, LoadError
from tracer.runner.worker import building, describing, guard, loading
from tracer.runner.worker.checkpoints import Checkpoints
from tracer.runner.worker.performing import Performer
from tracer.runner.worker.process import Ask, Process


class _Survey(Struct):
    catalog: Catalog
    modules: list[str] = []
    """What building the agents imported, and would import again in every job."""


def start(sources: Iterable[str]) -> tuple[Catalog, list[Path]]:
    """Return what the sources offer, and the operator's files that were imported for it."""
    gc.disable()
    contract.install()
    guard.shorten_back_off()
    _warm_up()
    before = set(sys.modules)
    errors = loading.load(sources)
    survey = _survey()
    for name in survey.modules:
        with suppress(Exception):
            importlib.import_module(name)
    gc.collect()
    gc.freeze()  # A collection in a forked process would copy every page that it looks at.
    gc.enable()
    offered = replace(survey.catalog, errors=(*errors, *survey.catalog.errors))
    return offered, _own_files(set(sys.modules) - before)


def _own_files(modules: set[str]) -> list[Path]:
    files = (getattr(sys.modules[name], "__file__", None) for name in modules)
    installed = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
    return [
        Path(each) for each in files if isinstance(each, str) and not each.startswith(installed)
    ]


def _survey() -> _Survey:
    """Agents are built in another process, so that this one has run none of their code."""
    with Process(_describe) as process:
        while process.exit_code is None:
            if message := process.receive(1):
                return orders.load(message, _Survey)
    problem = f"Building the agents ended the process, with code {process.exit_code}."
    return _Survey(Catalog(errors=(LoadError("agents", problem),)))


def _describe(ask: Ask) -> None:
    before = set(sys.modules)
    found = describing.describe()
    ask(orders.dump(_Survey(found, [name for name in sys.modules if name not in before])).encode())


def _warm_up() -> None:
    """LangChain and capture import and cache much on first use."""

    @tool
    def ready() -> str:
        """Say that all is ready."""
        return "ready"

    call = {"name": "ready", "args": {}, "id": "1"}
    model = _Model(messages=iter([AIMessage("", tool_calls=[call]), "ready"]))
    stack: list[building.Middleware] = [
        lc.PIIMiddleware("email"),
        lc.SummarizationMiddleware(model),
        lc.ModelCallLimitMiddleware(run_limit=2),
        lc.ModelRetryMiddleware(),
        lc.ToolRetryMiddleware(),
        lc.HumanInTheLoopMiddleware({}),
    ]
    with record(), langsmith.tracing_context(enabled=False):
        graph = create_agent(model, [ready], middleware=stack)
        name = "0" * 32
        performer = Performer(
            graph, Checkpoints(), name, name, {"configurable": {"thread_id": name}}
        )
        performer.run(name, {"messages": ["Ready?"]})


class _Model(GenericFakeChatModel):
    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Runnable[Any, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(each) for each in tools])
