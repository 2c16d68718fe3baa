"""Builds each registered thing once, to say what it is. This runs in a process of its own."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from langchain.agents.middleware import AgentMiddleware
from langchain_core.decisions.base import BaseDecisionModel
from langchain_core.runnables import Runnable

from tracer import limits, registry
from tracer.capture.describe import model_facts
from tracer.recording.agents import HOOKS
from tracer.runner.catalog import Agent, Catalog, LoadError, Model, Offer, Schema
from tracer.runner.worker import building, offers
from tracer.runner.worker.building import defines
from tracer.runner.worker.forms import Form, schema_of
from tracer.runner.worker.loading import load_error, within

Described = TypeVar("Described")

_SAMPLES = {
    "string": "sample",
    "integer": 1,
    "number": 1,
    "boolean": False,
    "array": [],
    "object": {},
}


def describe() -> Catalog:
    errors: list[LoadError] = []

    def each(kind: str, names: Any, one: Callable[[str], Described]) -> Iterator[Described]:
        for name in list(names):
            try:
                with within(limits.FACTORY_SECONDS):
                    described = one(name)
            except (Exception, SystemExit) as error:
                errors.append(load_error(f"{kind} {name}", error))
            else:
                yield described

    agents = tuple(each("agent", sorted(registry.AGENTS), _agent))
    offered = tuple(each("middleware", offers.forms(), _offer))
    models = tuple(each("model", registry.MODELS, _registered_model))
    return Catalog(agents, offered, models, tuple(errors))


def _agent(name: str) -> Agent:
    plan = building.blueprint(building.build(name))
    models = tuple(_model(*each) for each in building.models_in(plan).items())
    context = plan.arguments["context_schema"]
    description = _first_paragraph(registry.AGENTS[name])
    return Agent(name, plan.code, description, models, schema_of(context) if context else None)


def _registered_model(name: str) -> Model:
    factory = registry.MODELS[name]
    return _model(name, building.made(factory), _path(factory))


def _model(name: str, model: Any, factory: str = "") -> Model:
    decides = isinstance(model, BaseDecisionModel)
    return Model(name, model_facts(model)["provider"], decides, factory)


def _offer(name: str) -> Offer:
    form = offers.forms()[name]
    builtin, schema = form is offers.BUILT_IN.get(name), form.schema
    fields = schema["properties"]
    arguments = {key: _sample_value(fields[key]) for key in schema["required"]}
    sample = None if builtin else _sample(form, arguments)
    kind = type(sample) if sample else form.factory
    named_by, pattern = offers.NAMED_BY.get(name, "") if builtin else "", f"{name}[{{}}]"
    if sample:
        named_by, pattern = _naming(form, arguments, sample.name)
    return Offer(
        name,
        schema,
        description=_first_paragraph(form.factory),
        builtin=builtin,
        factory=f"langchain.agents.middleware.{name}" if builtin else _path(form.factory),
        hooks=tuple(h for h in HOOKS if defines(kind, h) or defines(kind, f"a{h}")),
        instance_name=sample.name if sample else getattr(form.factory, "__name__", name),
        named_by=named_by,
        name_pattern=pattern,
    )


def _sample(form: Form, arguments: dict[str, Any]) -> building.Middleware | None:
    """An instance, if one can be had: only an instance knows its name."""
    with suppress(Exception):
        built = form.build(arguments, building.models_for(None))
        if isinstance(built, AgentMiddleware):
            return built
    return None


def _naming(form: Form, arguments: dict[str, Any], name: str) -> tuple[str, str]:
    """The argument whose value shows in an instance's name, and the name around it."""
    for key, field in form.schema["properties"].items():
        value = arguments.get(key, field.get("default"))
        if type(value) in (str, int) and str(value) and str(value) in name:
            other = _sample(form, arguments | {key: value * 2})
            if other is None or other.name != name:
                before, _, after = name.rpartition(str(value))
                return key, f"{before}{{}}{after}"
    return "", ""


def _sample_value(field: Schema) -> Any:
    choices = registry.MODELS if field.get("format") == "model" else field.get("enum", ())
    return next(iter(choices), _SAMPLES.get(str(field.get("type"))))


def _path(factory: Any) -> str:
    name = getattr(factory, "__name__", "")
    return f"{factory.__module__}.{name}" if name.isidentifier() else ""


def _first_paragraph(factory: Any) -> str:
    written = None if isinstance(factory, Runnable) else getattr(factory, "func", factory).__doc__
    text = inspect.cleandoc(written or "")
    paragraphs = (each for each in text.split("\n\n") if not each.startswith(".. "))
    return " ".join(next(paragraphs, "").split())
