"""Builds each registered thing once, to say what it is. This runs in a process of its own."""

import inspect
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from langchain.agents.middleware import AgentMiddleware
from langchain_core.decisions.base import BaseDecisionModel

from tracer import limits, registry
from tracer.capture.describe import model_facts
from tracer.recording.agents import HOOKS
from tracer.runner.catalog import Agent, Catalog, LoadError, Model, Offer, Schema
from tracer.runner.worker import building, offers
from tracer.runner.worker.building import defines
from tracer.runner.worker.forms import Form, schema_of
from tracer.runner.worker.loading import load_error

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
            signal.alarm(limits.FACTORY_SECONDS)
            try:
                yield one(name)
            except (Exception, SystemExit) as error:
                errors.append(load_error(f"{kind} {name}", error))
            signal.alarm(0)

    signal.signal(signal.SIGALRM, _too_slow)
    agents = tuple(each("agent", sorted(registry.AGENTS), _agent))
    offered = tuple(each("middleware", offers.forms(), _offer))
    models = tuple(each("model", registry.MODELS, _registered_model))
    return Catalog(agents, offered, models, tuple(errors))


def _too_slow(*_: object) -> None:
    raise TimeoutError(f"It was not built within {limits.FACTORY_SECONDS} seconds.")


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
    kind, instance_name = form.factory, getattr(form.factory, "__name__", name)
    if not builtin and (sample := _sample(form, schema)):
        kind, instance_name = type(sample), sample.name
    return Offer(
        name,
        schema,
        description=_first_paragraph(form.factory),
        builtin=builtin,
        factory=f"langchain.agents.middleware.{name}" if builtin else _path(form.factory),
        hooks=tuple(h for h in HOOKS if defines(kind, h) or defines(kind, f"a{h}")),
        instance_name=instance_name,
        named_by=offers.NAMED_BY.get(name, "") if builtin else "",
    )


def _sample(form: Form, schema: Schema) -> building.Middleware | None:
    """An instance, if one can be had: only an instance knows its name."""
    with suppress(Exception):
        fields = {name: schema["properties"][name] for name in schema["required"]}
        arguments = {name: _sample_value(field) for name, field in fields.items()}
        built = form.build(arguments, registry.MODELS)
        if isinstance(built, AgentMiddleware):
            return built
    return None


def _sample_value(field: Schema) -> Any:
    if field.get("format") == "model":
        return next(iter(registry.MODELS))
    return field["enum"][0] if "enum" in field else _SAMPLES[field["type"]]


def _path(factory: Any) -> str:
    name = getattr(factory, "__name__", "")
    return f"{factory.__module__}.{name}" if name.isidentifier() else ""


def _first_paragraph(factory: Any) -> str:
    text = inspect.cleandoc(getattr(factory, "func", factory).__doc__ or "")
    paragraphs = (each for each in text.split("\n\n") if not each.startswith(".. "))
    return " ".join(next(paragraphs, "").split())
