"""Recorded values as live objects again.

A recording may come from anywhere, so a class is only looked for among those already loaded, must
be plain data or an error, and is filled in without calling its constructor.
"""

import dataclasses
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import cache
from types import SimpleNamespace
from typing import Any, cast

from langchain_core import messages as lc
from langchain_core.runnables import Runnable
from pydantic import BaseModel

from tracer.capture.convert import class_name
from tracer.recording.contents import Contents, Messages
from tracer.recording.events import Failure
from tracer.recording.values import Cut, Instance, Message

_MESSAGES: dict[str, type[lc.BaseMessage]] = {
    "human": lc.HumanMessage,
    "ai": lc.AIMessage,
    "system": lc.SystemMessage,
    "tool": lc.ToolMessage,
    "function": lc.FunctionMessage,
    "remove": lc.RemoveMessage,
}


class _Unrecorded:
    """Stands for a client, a lock or any other object that is not data."""

    def __getattr__(self, name: str) -> Any:
        kind = type(self).__name__
        raise AttributeError(
            f"A replay has no {kind}.{name}: a {kind} is not data, so it was not recorded."
        )


def revive(value: Any) -> Any:
    """A fresh copy each time, since hooks change what they are given."""
    if isinstance(value, Message):
        return _message(value)
    if isinstance(value, Instance):
        return _instance(value.type, revive(value.fields))
    if isinstance(value, Mapping):
        return {revive(key): revive(item) for key, item in value.items()}
    if isinstance(value, list | Messages):
        return [revive(item) for item in value]
    if isinstance(value, tuple | set | frozenset):
        return type(value)(revive(item) for item in value)
    if isinstance(value, Cut) and value.reason.endswith(" object"):
        return type(value.reason.removesuffix(" object"), (_Unrecorded,), {})()
    return value


def prefixed(fields: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """The fields named `PREFIX.KEY`, by key."""
    names = (name for name in fields if name.startswith(f"{prefix}."))
    return {name.removeprefix(f"{prefix}."): revive(fields[name]) for name in names}


def error_of(failure: Failure, contents: Contents) -> BaseException:
    """An error of the recorded class, which decides whether middleware retries it."""
    detail: Mapping[str, Any] = contents.snapshot(failure.detail) or {}
    args, message = tuple(revive(detail.get("args", ()))), str(detail.get("message", ""))
    kinds = list(_errors([failure.type, *detail.get("bases", ())]))
    module, _, name = failure.type.rpartition(".")
    looks = {"__module__": module, "__str__": lambda _: message}
    for kind in kinds:
        with suppress(Exception):
            error = _filled(kind, args, revive(detail.get("attributes", {})))
            with suppress(Exception):
                if kind.__name__ == name and str(error) == message:
                    return error
            return _filled(type(name, (kind,), looks), args, vars(error))
    return RuntimeError(message)


def _errors(names: Iterable[str]) -> Iterator[type[Exception]]:
    for name in (*names, "builtins.Exception"):
        if (kind := _loaded(str(name), Exception)) is not None:
            yield kind


def _filled(kind: type[Exception], args: tuple[Any, ...], attributes: Any) -> Exception:
    error = kind.__new__(kind, *args)
    error.args = args
    vars(error).update(attributes)
    return error


def _message(message: Message) -> lc.BaseMessage:
    kind = _MESSAGES.get(message.role, lc.ChatMessage)
    own = ("content", "id", "name", "tool_calls", "tool_call_id", "status")
    fields = {name: getattr(message, name) for name in own if name in kind.model_fields}
    given = {name: value for name, value in fields.items() if value is not None}
    return kind.model_construct(**revive(_empties(kind) | message.extra | given))


@cache
def _empties(kind: type[lc.BaseMessage]) -> dict[str, Any]:
    """The fields that are empty by default: pydantic would inspect their factories each time."""
    defaults = vars(kind.model_construct())
    return {name: value for name, value in defaults.items() if value in ([], {})}


def _instance(name: str, fields: dict[str, Any]) -> Any:
    kind = _loaded(name, object)
    if kind is None or issubclass(kind, Runnable):
        return SimpleNamespace(**fields)
    with suppress(Exception):
        if issubclass(kind, Enum):
            return kind(fields["value"])
        if issubclass(kind, BaseModel):
            return kind.model_construct(**fields)
        if issubclass(kind, Exception):
            return _filled(kind, tuple(fields["args"]), {})
        if dataclasses.is_dataclass(kind):
            made: Any = object.__new__(cast(type, kind))
            for each in dataclasses.fields(kind):
                object.__setattr__(made, each.name, _field_value(each, fields))
            return made
    return SimpleNamespace(**fields)


def _field_value(field: dataclasses.Field[Any], recorded: Mapping[str, Any]) -> Any:
    """The class may have gained a field since the recording."""
    if field.name in recorded:
        return recorded[field.name]
    if field.default_factory is not dataclasses.MISSING:
        return field.default_factory()
    return None if field.default is dataclasses.MISSING else field.default


def _loaded(name: str, base: type) -> Any:
    """The class of this name. What a program knows as `__main__`, a worker imports by name."""
    module, _, short = name.rpartition(".")
    named = getattr(sys.modules.get(module), "__dict__", {}).get(short)
    if isinstance(named, type):
        return named if issubclass(named, base) else None
    namesakes = _classes(base).get(short, ())
    if exact := [each for each in namesakes if class_name(each) == name]:
        return exact[-1]
    module = name.split(".<locals>")[0].rpartition(".")[0].rpartition(".")[2]
    alike = [each for each in namesakes if module in ("__main__", each.__module__.split(".")[-1])]
    return alike[-1] if alike else None


def forget_classes() -> None:
    """Call after building an agent, whose function may define classes anew."""
    _classes.cache_clear()


@cache
def _classes(base: type) -> dict[str, list[type]]:
    found: dict[str, list[type]] = {}
    classes: list[type] = [base]
    seen: set[int] = set()
    for kind in classes:
        found.setdefault(kind.__name__, []).append(kind)
        children: list[type] = type.__subclasses__(kind)
        new = [each for each in children if id(each) not in seen]
        seen.update(map(id, new))
        classes += new
    return found
