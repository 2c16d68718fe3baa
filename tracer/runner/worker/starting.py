"""Readies a worker before its pool forks, so that every job inherits the imports."""

import gc
import importlib
import sys
from collections.abc import Iterable
from contextlib import suppress

import langsmith
from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, ModelRetryMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.runnables import RunnableConfig
from msgspec import Struct
from msgspec.structs import replace

from tracer.capture.langchain_private import contract
from tracer.capture.local import record
from tracer.runner import orders
from tracer.runner.catalog import Catalog, LoadError
from tracer.runner.worker import describing, guard, loading
from tracer.runner.worker.checkpoints import Checkpoints
from tracer.runner.worker.process import Ask, Process


class _Survey(Struct):
    catalog: Catalog
    modules: list[str] = []
    """What building the agents imported, and would import again in every job."""


def start(sources: Iterable[str]) -> Catalog:
    gc.disable()
    contract.install()
    guard.shorten_back_off()
    _warm_up()
    errors = loading.load(sources)
    survey = _survey()
    for name in survey.modules:
        with suppress(Exception):
            importlib.import_module(name)
    gc.collect()
    gc.freeze()  # A collection in a forked process would copy every page that it looks at.
    gc.enable()
    return replace(survey.catalog, errors=(*errors, *survey.catalog.errors))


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
    """LangChain imports and caches much on first use."""
    with record():
        model = GenericFakeChatModel(messages=iter(["ready"]))
        stack = [ModelCallLimitMiddleware(run_limit=1), ModelRetryMiddleware()]
        graph = create_agent(model, middleware=stack, checkpointer=Checkpoints())
        config: RunnableConfig = {"configurable": {"thread_id": "warm-up"}}
        with langsmith.tracing_context(enabled=False):
            graph.invoke({"messages": ["ready?"]}, config, durability="exit")
