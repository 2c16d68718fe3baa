"""Live objects as recordable values. No `repr` is called: it may be slow, raise or hold a key."""

import dataclasses
from collections import UserDict, deque
from collections.abc import Mapping
from enum import Enum
from itertools import filterfalse
from pathlib import PurePath
from types import FunctionType, MappingProxyType, SimpleNamespace
from typing import Any

from langchain_core.language_models import BaseLanguageModel
from langchain_core.messages import (
    BaseMessage,
    BaseMessageChunk,
    RemoveMessage,
    convert_to_messages,
    message_chunk_to_message,
)
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Overwrite
from pydantic import BaseModel

from tracer.capture.facts import model_facts, tool_facts
from tracer.recording.values import Cut, Instance, Message

_OWN_FIELDS = {"type", "content", "id", "name", "tool_calls", "tool_call_id", "status"}
_BUILT_IN: tuple[tuple[Any, Any], ...] = (
    (str, str.__str__),
    (int, int),
    (float, float),
    ((bytes, bytearray), bytes),
    ((dict, UserDict, MappingProxyType), dict),
    ((list, deque), list),
    (tuple, tuple),
    ((set, frozenset), set),
    (PurePath, str),
)


def class_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def convert(value: object) -> Any:
    """One level of an object that the codec does not know. What it holds is left live."""
    if isinstance(value, BaseMessage):
        return to_message(value)
    kind = type(value)
    if isinstance(value, Enum):
        return Instance(class_name(kind), {"value": value.value})
    for base, plain in _BUILT_IN:
        if isinstance(value, base):
            return plain(value)
    if isinstance(value, BaseLanguageModel):
        return model_facts(value)
    if isinstance(value, BaseTool):
        return tool_facts(value)
    if isinstance(value, type | FunctionType):
        return Cut(f"{'class' if isinstance(value, type) else 'function'} {value.__qualname__}")
    fields = None if isinstance(value, Runnable) else _fields(value)
    if fields is None:
        return Cut(f"{kind.__qualname__} object")
    return Instance(class_name(kind), dict(fields))


def to_message(message: BaseMessage) -> Message:
    if isinstance(message, BaseMessageChunk):
        message = message_chunk_to_message(message)
    return message_of(vars(message) | (message.__pydantic_extra__ or {}))


def is_plain_message(value: Any) -> bool:
    """Whether it is a message whose `__dict__` says all that is recorded of it."""
    bases = type(value).__mro__
    return BaseMessage in bases and BaseMessageChunk not in bases and not value.__pydantic_extra__


def message_of(own: Mapping[str, Any]) -> Message:
    """From a LangChain message's attributes."""
    others = filterfalse(_OWN_FIELDS.__contains__, own)
    extra = {name: own[name] for name in others if not is_empty(own[name])}
    calls, call_id, status = own.get("tool_calls"), own.get("tool_call_id"), own.get("status")
    return Message(
        own["type"], own["content"], own["id"], own["name"], calls or [], call_id, status, extra
    )


def as_messages(value: Any) -> Any:
    """Messages as LangChain reads them: it also takes one alone, dictionaries, pairs and text."""
    items = value if isinstance(value, list) else [value]
    if isinstance(value, Overwrite) and isinstance(value.value, list):
        items = [RemoveMessage(REMOVE_ALL_MESSAGES), *value.value]
    try:
        return [item if isinstance(item, BaseMessage) else _spelled(item) for item in items]
    except (ValueError, NotImplementedError, TypeError):
        return value


def _spelled(item: Any) -> BaseMessage:
    [message] = convert_to_messages([item])
    message.id = item.get("id") if isinstance(item, dict) else None
    return message


def is_empty(value: object) -> bool:
    return value is None or (type(value) in (dict, list, tuple) and not value)


def _fields(value: Any) -> Mapping[str, Any] | None:
    if isinstance(value, BaseModel):
        return vars(value) | (value.__pydantic_extra__ or {})
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    if isinstance(value, BaseException):
        return {"args": value.args}
    return vars(value) if isinstance(value, SimpleNamespace) else None
