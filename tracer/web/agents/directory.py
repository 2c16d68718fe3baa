"""Every known agent: those that workers can run, and those only recorded in other programs."""

from dataclasses import dataclass

from tracer.errors import NotFoundError
from tracer.recording.agents import AgentCode
from tracer.runner import catalog
from tracer.store import door, stats


@dataclass(frozen=True)
class Listing:
    name: str
    code: AgentCode
    registered: catalog.Agent | None
    activity: stats.Activity | None


def everyone() -> list[Listing]:
    return _listings()


def find(typed: str) -> Listing:
    return _listings(typed)[0]


def _listings(only: str | None = None) -> list[Listing]:
    registered = {agent.name: agent for agent in catalog.agents()}
    activity = stats.agents()
    names = sorted(registered.keys() | activity.keys(), key=str.casefold)
    if only is not None:
        if not (name := catalog.spelled(only, names)):
            known = catalog.listed(names)
            raise NotFoundError(f'There is no agent named "{only}". There are: {known}.')
        names = [name]
    code = door.latest_code(name for name in names if name not in registered)
    code |= {name: agent.code for name, agent in registered.items()}
    return [
        Listing(name, code.get(name) or AgentCode(name), registered.get(name), activity.get(name))
        for name in names
    ]
