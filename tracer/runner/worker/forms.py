"""Reads a middleware factory's signature as a form: JSON in, its real arguments out."""

import inspect
import json
import re
import sys
from collections import abc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, is_dataclass
from enum import Enum
from functools import cached_property, reduce
from operator import or_
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from langchain_core.decisions.base import BaseDecisionModel
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable
from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    PydanticUserError,
    TypeAdapter,
    ValidationInfo,
    WithJsonSchema,
)
from pydantic_core import PydanticSerializationError, to_jsonable_python
from typing_extensions import is_typeddict

from tracer.runner.catalog import Schema

Models = Mapping[str, Callable[[], Any]]

_SCALARS = (str, int, float, bool, NoneType, Any, list, dict, tuple, set)
_CONTAINERS: dict[Any, Any] = {
    **{kind: kind for kind in (list, tuple, set, frozenset, dict)},
    **dict.fromkeys((abc.Sequence, abc.Iterable, abc.Collection), list),
    abc.Mapping: dict,
}


def _known_model(name: str, info: ValidationInfo) -> Any:
    models: Models = info.context or {}
    if name not in models:
        raise ValueError(f"There is no model named {name}.")
    return models[name]()


ChatModel = Annotated[
    str, AfterValidator(_known_model), WithJsonSchema({"type": "string", "format": "model"})
]
DecisionModel = Annotated[
    str,
    AfterValidator(_known_model),
    WithJsonSchema({"type": "string", "format": "decision-model"}),
]


class NoFormError(TypeError):
    """A required argument cannot be written as JSON."""


@dataclass(frozen=True)
class Form:
    factory: Callable[..., Any]
    types: Mapping[str, Any] = field(default_factory=dict)
    """Replaces the annotations of some parameters. None leaves a parameter out."""
    required: tuple[str, ...] = ()
    """Parameters whose default is of no use."""

    @property
    def schema(self) -> Schema:
        properties, required = {}, []
        for name, adapter in self._adapters.items():
            parameter, schema = self._parameters[name], adapter.json_schema()
            properties[name] = _inlined(schema, schema.get("$defs", {}))
            if name in self.required or _is_required(parameter):
                required.append(name)
            else:
                properties[name] |= _default(parameter)
            if parameter.kind is parameter.VAR_POSITIONAL:
                properties[name]["x-variadic"] = True
            if text := self._described(name):
                properties[name]["description"] = text
        return {"type": "object", "properties": properties, "required": required}

    def build(self, arguments: Mapping[str, Any], models: Models) -> Any:
        call = inspect.signature(self.factory).bind_partial()
        for name, value in arguments.items():
            if name not in self._adapters:
                raise TypeError(f"It takes no argument named {name}.")
            call.arguments[name] = self._adapters[name].validate_python(value, context=models)
        if any(
            self._parameters[name].kind is inspect.Parameter.VAR_POSITIONAL for name in arguments
        ):
            call.apply_defaults()
        return self.factory(*call.args, **call.kwargs)

    @cached_property
    def _function(self) -> Any:
        return self.factory.__init__ if isinstance(self.factory, type) else self.factory  # type: ignore[misc]

    @cached_property
    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        plain = self._function is object.__init__
        return {} if plain else inspect.signature(self.factory).parameters

    @cached_property
    def _adapters(self) -> dict[str, TypeAdapter[Any]]:
        adapters = {}
        for name, parameter in self._parameters.items():
            kind = self.types[name] if name in self.types else _as_json(self._annotation(parameter))
            if kind is not None and parameter.kind is parameter.VAR_POSITIONAL:
                kind = list[kind]  # type: ignore[valid-type]
            if kind not in (None, NoneType) and parameter.kind is not parameter.VAR_KEYWORD:
                adapters[name] = TypeAdapter(kind)
            elif _is_required(parameter):
                raise NoFormError(
                    f"Its argument {name} has no default and cannot be given as JSON."
                )
        return adapters

    def _annotation(self, parameter: inspect.Parameter) -> Any:
        annotation = parameter.annotation
        if annotation is parameter.empty:
            unknown = parameter.default is parameter.empty or parameter.default is None
            return Any if unknown else type(parameter.default)
        if not isinstance(annotation, str):
            return annotation
        # As `get_type_hints` does, but one name imported only for type checkers fails nothing.
        module = sys.modules.get(self._function.__module__)
        names = getattr(inspect.unwrap(self._function), "__globals__", vars(module or sys))
        try:
            return eval(annotation, names, _Unimported(names))
        except (TypeError, AttributeError, SyntaxError):
            return object

    def _described(self, name: str) -> str:
        """The first paragraph under `name:` in a docstring's list of arguments."""
        texts = "\n".join(inspect.getdoc(each) or "" for each in (self._function, self.factory))
        found = re.search(rf"(?m)^( +)\*?{name}(?: \(.*?\))?: (.*(?:\n\1 +\S.*)*)", texts)
        return " ".join(found[2].split()) if found else ""


class _Opaque:
    def __class_getitem__(cls, _: object) -> type:
        return cls


class _Unimported(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        usual = (sys.modules["builtins"], sys.modules["typing"], sys.modules[__name__])
        return next((getattr(each, name) for each in usual if hasattr(each, name)), _Opaque)


def _as_json(kind: Any) -> Any:
    """The part of a type that JSON can spell, or None. Paths and callables are never part of it."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind in _SCALARS or origin is Literal or kind is Ellipsis:
        return kind
    if origin is Annotated:
        inner = _as_json(parts[0])
        return inner and Annotated[(inner, *parts[1:])]
    if origin in (Union, UnionType):
        members = [each for each in map(_as_json, parts) if each is not None]
        if ChatModel in members:  # As text, a model could name any provider.
            members = [each for each in members if each is not str]
        return reduce(or_, members) if members else None
    if origin in _CONTAINERS:
        inner = tuple(map(_as_json, parts))
        return None if None in inner else _CONTAINERS[origin][inner or Any]
    return _class_as_json(kind) if isinstance(kind, type) else None


def _class_as_json(kind: type) -> Any:
    if issubclass(kind, BaseChatModel):
        return ChatModel
    if issubclass(kind, BaseDecisionModel):
        return DecisionModel
    made = is_dataclass(kind) or issubclass(kind, BaseModel)
    if issubclass(kind, Runnable) or not (made or is_typeddict(kind) or issubclass(kind, Enum)):
        return None
    try:
        if re.search(r'"format": "[a-z-]*path"', json.dumps(TypeAdapter(kind).json_schema())):
            return None
    except PydanticUserError:
        return None
    return constructed(kind) if made else kind


def constructed(kind: Any, name: str = "") -> Any:
    """A type whose schema says which class to call when a stack is written as Python."""
    name = name or f"{kind.__module__}.{kind.__qualname__}"
    return Annotated[kind, Field(json_schema_extra={"x-class": name})]


def schema_of(kind: Any) -> Schema | None:
    try:
        schema = TypeAdapter(kind).json_schema()
    except PydanticUserError:
        return None
    inlined: Schema = _inlined(schema, schema.get("$defs", {}))
    return inlined


def _inlined(node: Any, definitions: Schema) -> Any:
    """Replace each `$ref` by its definition. One that holds itself allows anything there."""
    if isinstance(node, list):
        return [_inlined(each, definitions) for each in node]
    if not isinstance(node, dict):
        return node
    if isinstance(node.get("$ref"), str):
        name = node["$ref"].rpartition("/")[2]
        node, definitions = definitions[name] | node, definitions | {name: {}}
    return {k: _inlined(v, definitions) for k, v in node.items() if k not in ("$ref", "$defs")}


def _is_required(parameter: inspect.Parameter) -> bool:
    variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return parameter.default is parameter.empty and not variadic


def _default(parameter: inspect.Parameter) -> Schema:
    if isinstance(parameter.default, Runnable):
        return {}
    try:
        default = to_jsonable_python(parameter.default)
        return {"default": json.loads(json.dumps(default, allow_nan=False))}
    except (PydanticSerializationError, ValueError):
        return {}
