"""Finds the modules that each feature package contributes."""

import pkgutil
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

import tracer.web


def modules(name: str) -> list[ModuleType]:
    """Import `tracer.web.FEATURE.name` for every feature that has it."""
    packages = pkgutil.iter_modules(tracer.web.__path__, "tracer.web.")
    names = (f"{package.name}.{name}" for package in packages if package.ispkg)
    return [import_module(each) for each in names if find_spec(each)]
