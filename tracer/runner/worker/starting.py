"""Readies a worker before its pool forks, so that every job inherits the imports."""

import gc
import importlib
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tracer.capture.langchain_private import contract
from tracer.runner import orders
from tracer.runner.catalog import Catalog, LoadError
from tracer.runner.worker import describing, guard, loading, warming
from tracer.runner.worker.process import result_of


class _Survey(Struct):
    catalog: Catalog
    modules: list[str] = []
    """What building the agents imported, and would import again in every job."""


def start(sources: Iterable[str]) -> tuple[Catalog, list[Path]]:
    """Return what the sources offer, and the operator's files that were imported for it."""
    gc.disable()
    contract.install()
    guard.shorten_back_off()
    warming.warm_langchain()
    before = set(sys.modules)
    errors = loading.load(sources)
    survey = _survey()
    for name in survey.modules:
        with suppress(Exception):
            importlib.import_module(name)
    warming.warm_openai()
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
    if (described := result_of(_describe)) is not None:
        return orders.load(described, _Survey)
    problem = "Building the agents ended the process."
    return _Survey(Catalog(errors=(LoadError("agents", problem),)))


def _describe() -> str:
    before = set(sys.modules)
    found = describing.describe()
    return orders.dump(_Survey(found, [name for name in sys.modules if name not in before]))
