"""Stops a replay whose verdict would rest on a store that lacks what a tool wrote to it.

A tool that is answered from the tape writes nothing. A hook that the original ran too then acts
otherwise, which the comparison shows. One that is new would pass for having no effect.
"""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Set
from types import CodeType
from typing import Any, NoReturn

from langgraph.store.base import Op, PutOp
from langgraph.store.memory import InMemoryStore

from tracer.capture.context import current_middleware
from tracer.capture.interception import Call
from tracer.capture.langchain_private.patching import around
from tracer.runner.worker.reports import Stop

_REACHES_A_STORE = re.compile(r"(?i:.*store)|runtime|get_runtime|a?(?:put|batch|invoke)")
_DEEPEST = 3


class Recall:
    def __init__(self, stop: Callable[[Stop], NoReturn]) -> None:
        self._stop = stop
        self.new: Set[str] = frozenset()
        """The middleware that the original did not run as they are now."""
        self.writer = ""
        """A tool that was answered from the tape, and could have written."""
        for method in ("batch", "abatch"):
            around(InMemoryStore, method, self._batch)

    def answered(self, call: Call) -> None:
        if call.kind == "tool" and not self.writer:
            tool = getattr(call.target, "tool", call.target)
            code = (getattr(tool, name, None) for name in ("func", "coroutine"))
            functions = [each for each in code if each] or [tool._run, tool._arun]
            if any(_REACHES_A_STORE.fullmatch(name) for f in functions for name in _names(f)):
                self.writer = call.name

    def _batch(self, real: Callable[..., Any], store: InMemoryStore, ops: Iterable[Op]) -> Any:
        """Any other kind of store lasts, and so has what the original's tools wrote."""
        ops, reader = list(ops), current_middleware() or ""
        reads = type(store) is InMemoryStore and not all(isinstance(op, PutOp) for op in ops)
        if reads and self.writer and reader in self.new:
            reason = (
                f"{reader} read the store after the tool {self.writer}, which may have written to "
                "it. That is not on the tape, so only a new run can show what this stack does."
            )
            self._stop(Stop("diverged", reason, reader))
        return real(store, ops)


def _names(function: Any, depth: int = _DEEPEST) -> Iterator[str]:
    """The names that a function uses, with those of the helpers in its own module."""
    function = inspect.unwrap(getattr(function, "func", function))
    if (code := getattr(function, "__code__", None)) is None:
        return
    for name in _mentioned(code):
        yield name
        helper = function.__globals__.get(name)
        if isinstance(helper, InMemoryStore):
            yield "store"
        elif depth and inspect.isfunction(helper) and helper.__module__ == function.__module__:
            yield from _names(helper, depth - 1)


def _mentioned(code: CodeType) -> set[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return {*code.co_names, *code.co_varnames, *code.co_freevars}.union(*map(_mentioned, inner))
