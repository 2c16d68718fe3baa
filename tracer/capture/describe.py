"""What is recorded of a middleware itself: its hooks' source, and its arguments."""

import inspect
import linecache
import textwrap
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from msgspec.structs import replace

from tracer.capture.convert import class_name
from tracer.capture.credentials import remember_keys, without_credentials
from tracer.capture.facts import model_facts
from tracer.capture.langchain_private.names import declared_jumps, decorated_function
from tracer.capture.packing import freeze
from tracer.capture.slicing import returns_slice
from tracer.recording import blobs, codec
from tracer.recording.agents import HOOKS, NODE_HOOKS, Hook, HookCode, MiddlewareCode
from tracer.recording.values import Cut

__all__ = ["middleware_arguments", "middleware_code", "model_facts", "names_used"]

_ARGUMENT_BYTES = 4096
"""Arguments are stored with every thread, so a corpus passed as one is left out."""


def middleware_code(middleware: AgentMiddleware[Any, Any]) -> MiddlewareCode:
    methods = _methods(type(middleware))
    code = {name: _code(function.__code__) for name, function in methods.items()}
    hooks: dict[Hook, HookCode] = {}
    for hook in HOOKS:
        if found := code.get(hook) or code.get(f"a{hook}"):
            jumps = declared_jumps(middleware, hook)
            function = methods.get(hook) or methods[f"a{hook}"]
            slices = hook in NODE_HOOKS and returns_slice(function, methods, _source)
            hooks[hook] = replace(found, can_jump_to=jumps, sync=hook in code, returns_slice=slices)
    mentioned = _mentioned(methods)
    others = {
        name: found
        for name, found in code.items()
        if not (name.startswith("_") or name in mentioned or hasattr(AgentMiddleware, name))
    }
    source = "".join(found.source for _, found in sorted(code.items()))
    fingerprint = blobs.digest_of(codec.to_utf8(source)).hex()[:12]
    return MiddlewareCode(middleware.name, class_name(type(middleware)), hooks, others, fingerprint)


def middleware_arguments(middleware: AgentMiddleware[Any, Any]) -> dict[str, Any]:
    """The attributes that are named like the constructor's parameters, as recorded values."""
    remember_keys(middleware)
    own = getattr(middleware, "__dict__", {})
    found = {}
    for name in _parameters(type(middleware).__init__):
        for attribute in (f"_{name}", name):
            if attribute in own:
                found[name] = own[attribute]
    frozen = {name: freeze(value) for name, value in without_credentials(found).items()}
    return {
        name: value if len(codec.pack(value)) <= _ARGUMENT_BYTES else Cut("too long")
        for name, value in frozen.items()
    }


def names_used(middleware: AgentMiddleware[Any, Any]) -> set[str]:
    """The attributes and globals that the middleware's own methods refer to."""
    return _mentioned(_methods(type(middleware)))


def _mentioned(methods: dict[str, FunctionType]) -> set[str]:
    return {name for each in methods.values() for name in _names(each.__code__)}


def _methods(kind: type) -> dict[str, FunctionType]:
    methods = {}
    for base in reversed(kind.__mro__):
        if base not in AgentMiddleware.__mro__:
            for name, member in vars(base).items():
                function = inspect.unwrap(member) if callable(member) else None
                if isinstance(function, FunctionType):
                    methods[name] = decorated_function(function)
    return methods


@lru_cache(maxsize=1024)
def _parameters(constructor: Any) -> tuple[str, ...]:
    return tuple(inspect.signature(constructor).parameters)[1:]


def _names(code: CodeType) -> set[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*map(_names, inner))


def _source(function: FunctionType) -> str:
    return _code(function.__code__).source


def _code(code: CodeType) -> HookCode:
    return _read(code, code.co_filename)  # Code objects from different files can be equal.


@lru_cache(maxsize=4096)
def _read(code: CodeType, file: str) -> HookCode:
    """Slice the file by the code's own line numbers: `inspect.getsource` is far slower."""
    first = code.co_firstlineno
    last = max((end or first for _, end, _, _ in code.co_positions()), default=first)
    lines = linecache.getlines(file)[first - 1 : last]
    return HookCode(file, first, textwrap.dedent("".join(lines)))
