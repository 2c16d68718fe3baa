"""Reads from a hook's source whether the messages that it returns are a slice of a list.

Only the source tells `messages[-1:]`, a failed trim, from `[messages[-1]]`, a message handed back.
"""

import ast
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from types import FunctionType
from typing import NamedTuple

_REMOVES = re.compile("RemoveMessage|REMOVE_ALL_MESSAGES|Overwrite")
_CARRIERS = ("list", "dict", "Command")
_DEEPEST = 3


class _Returned(NamedTuple):
    is_slice: bool
    calls: frozenset[str]
    """The functions and methods whose result is returned."""


def returns_slice(
    function: FunctionType,
    methods: Mapping[str, FunctionType],
    source_of: Callable[[FunctionType], str],
    depth: int = 0,
) -> bool:
    """Follows the helpers that the function names: methods, globals and closed-over variables."""
    if depth > _DEEPEST or str(function.__module__).startswith(("langchain.", "deepagents.")):
        return False
    returned = _returned(source_of(function), function.__code__.co_name)
    helpers = (methods.get(name) or _named(function, name) for name in returned.calls)
    return returned.is_slice or any(
        returns_slice(each, methods, source_of, depth + 1)
        for each in helpers
        if isinstance(each, FunctionType)
    )


def _named(function: FunctionType, name: str) -> object:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    with suppress(ValueError):  # The variable is not assigned yet.
        return cells[name].cell_contents if name in cells else function.__globals__.get(name)
    return None


@lru_cache(maxsize=1024)
def _returned(source: str, name: str) -> _Returned:
    function = None if _REMOVES.search(source) else _parsed(source, name)
    pending: list[ast.expr] = [function.body] if isinstance(function, ast.Lambda) else []
    assigned: dict[str, list[ast.expr]] = {}
    for node in ast.walk(function) if function else ():
        match node:
            case ast.Return(ast.expr() as value):
                pending.append(value)
            case (
                ast.Assign([ast.Name(target)], value)
                | ast.Assign([ast.Subscript(ast.Name(target), ast.Constant("messages"))], value)
                | ast.AnnAssign(ast.Name(target), _, ast.expr() as value)
            ):
                assigned.setdefault(target, []).append(value)
    is_slice, calls = False, set()
    while pending:
        match expression := pending.pop():
            case ast.Subscript(slice=ast.Slice(lower, upper)):
                # `[:-1]` makes room for an edited last message.
                is_slice |= bool(lower or (upper and not isinstance(upper, ast.UnaryOp)))
            case ast.Name(variable):
                pending += assigned.pop(variable, ())
            case ast.Call(ast.Name(called) | ast.Attribute(attr=called)) if called not in _CARRIERS:
                calls.add(called)
            case _:
                pending += _parts(expression)
    return _Returned(is_slice or "trim_messages" in calls, frozenset(calls))


def _parts(expression: ast.expr) -> list[ast.expr]:
    """The expressions whose messages end up in this one."""
    match expression:
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return [value for key, value in pairs if getattr(key, "value", None) == "messages"]
        case ast.List(items):
            return [each.value for each in items if isinstance(each, ast.Starred)]
        case ast.BinOp(one, _, other) | ast.IfExp(_, one, other):
            return [one, other]
        case ast.Await(value):
            return [value]
        case ast.Call(_, arguments, keywords):
            return arguments + [
                each.value for each in keywords if each.arg in ("update", "messages")
            ]
    return []


def _parsed(source: str, name: str) -> ast.AST | None:
    """None where the function's lines are no whole statement, as a lambda's may not be."""
    try:
        tree = ast.parse(f"if True:\n{source}" if source[:1].isspace() else source)
    except (SyntaxError, ValueError, RecursionError):
        return None
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
    functions = (node for node in ast.walk(tree) if isinstance(node, kinds))
    return next((node for node in functions if getattr(node, "name", "<lambda>") == name), None)
