"""What the workers' code offers. They publish it, so that the web process runs none of it."""

import datetime as dt
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from django.utils import timezone
from msgspec import Struct
from msgspec.structs import replace

from tracer import limits
from tracer.errors import ConflictError, NotFoundError
from tracer.recording.agents import AgentCode, Hook
from tracer.runner import sealed
from tracer.runner.models import Worker

Schema = dict[str, Any]


class Model(Struct, frozen=True):
    name: str
    provider: str = ""
    decides: bool = False
    """A decision model, which classifies and cannot chat."""
    factory: str = ""
    """The registered function, as `module.name`. For people: nothing is imported by it."""


class Agent(Struct, frozen=True):
    name: str
    code: AgentCode
    description: str = ""
    models: tuple[Model, ...] = ()
    """The models that its code holds, its own first."""
    context: Schema | None = None
    """The JSON Schema of its runtime context, where it declares one."""


class Offer(Struct, frozen=True):
    """Middleware that can be added to a stack."""

    name: str
    schema: Schema
    """The JSON Schema of its arguments, with no `$ref`. A model is a string of format `model`."""
    description: str = ""
    builtin: bool = False
    factory: str = ""
    hooks: tuple[Hook, ...] = ()
    instance_name: str = ""
    named_by: str = ""
    name_pattern: str = ""
    """Where an argument goes into an instance's name: that argument, and `PIIMiddleware[{}]`."""

    def name_with(self, arguments: dict[str, Any]) -> str:
        if (detail := arguments.get(self.named_by)) is None:
            return self.instance_name or self.name
        return self.name_pattern.replace("{}", str(detail))


class LoadError(Struct, frozen=True):
    source: str
    """The file or module that failed to import, or the agent or model that failed to build."""
    message: str
    traceback: str = ""


class Catalog(Struct, frozen=True):
    agents: tuple[Agent, ...] = ()
    offers: tuple[Offer, ...] = ()
    models: tuple[Model, ...] = ()
    errors: tuple[LoadError, ...] = ()


def agents() -> list[Agent]:
    return list(_current().agents)


def agent(name: str) -> Agent:
    known = _current()
    by_name = {each.name: each for each in known.agents}
    if found := spelled(name, by_name):
        return by_name[found]
    if broken := next((each for each in known.errors if each.source == f"agent {name}"), None):
        raise ConflictError(f"The agent {name} cannot be built: {broken.message}")
    if not Worker.objects.exists():
        raise ConflictError("No worker has started yet, so no agent is known.")
    raise NotFoundError(
        f'The workers have no agent named "{name}". They have: {listed(by_name)}. '
        "Register it with @tracer.agent, and load its file with --agents."
    )


def models(agent_name: str = "") -> list[Model]:
    """The registered models, and those in an agent's code."""
    own = agent(agent_name).models if agent_name else ()
    return list({each.name: each for each in (*own, *_current().models)}.values())


def offers(agent_name: str = "") -> list[Offer]:
    """The catalogue, with each argument that takes a model limited to the known names."""
    known = models(agent_name)
    choices = {
        "model": [each.name for each in known if not each.decides],
        "decision-model": [each.name for each in known if each.decides],
    }

    def filled(node: Any) -> Any:
        if isinstance(node, list):
            return [filled(each) for each in node]
        if not isinstance(node, dict):
            return node
        copy = {key: filled(value) for key, value in node.items()}
        if node.get("type") == "string" and node.get("format") in choices:
            copy["enum"] = choices[node["format"]]
        return copy

    return [replace(each, schema=filled(each.schema)) for each in _current().offers]


def edition() -> tuple[str, dt.datetime] | None:
    """Whose catalogue counts, and since when. The worker that started last has the newest code."""
    return Worker.objects.order_by("-published").values_list("name", "published").first()


def load_errors() -> list[LoadError]:
    return list(_current().errors)


def worker_ready() -> bool:
    lately = timezone.now() - dt.timedelta(seconds=limits.SILENT_WORKER_SECONDS)
    return Worker.objects.filter(heartbeat__gt=lately, retired=False).exists()


def forget_workers() -> None:
    """Count every worker as stopped. For a supervisor that is about to start the only one."""
    Worker.objects.update(retired=True)


def publish(worker: str, offered: Catalog) -> None:
    now = timezone.now()
    fields = {"catalog": sealed.dump(None, offered), "published": now, "heartbeat": now}
    Worker.objects.update_or_create(name=worker, defaults=fields)
    Worker.objects.filter(heartbeat__lt=now - dt.timedelta(days=1)).delete()


def spelled(typed: str, names: Iterable[str]) -> str | None:
    """The one name that was meant, whatever the letter case and the spaces around it."""
    alike = [name for name in names if _folded(name) == _folded(typed)]
    if typed.strip() in alike:
        return typed.strip()
    return alike[0] if len(alike) == 1 else None


def listed(names: Iterable[str]) -> str:
    return ", ".join(names) or "none"


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())


def _current() -> Catalog:
    return _read(*newest) if (newest := edition()) else Catalog()


@lru_cache(maxsize=1)
def _read(worker: str, published: dt.datetime) -> Catalog:
    return sealed.load(None, Worker.objects.get(name=worker).catalog, Catalog)
