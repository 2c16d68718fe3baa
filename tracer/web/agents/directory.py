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
    registered = {agent.name: agent for agent in catalog.agents()}
    activity = stats.agents()
    return [
        _listing(name, registered.get(name), activity.get(name))
        for name in sorted(registered.keys() | activity.keys(), key=str.casefold)
    ]


def find(typed: str) -> Listing:
    known = {each.name: each for each in everyone()}
    if name := catalog.spelled(typed, known):
        return known[name]
    raise NotFoundError(f'There is no agent named "{typed}". There are: {catalog.listed(known)}.')


def _listing(name: str, agent: catalog.Agent | None, activity: stats.Activity | None) -> Listing:
    code = agent.code if agent else door.latest_code(name) or AgentCode(name)
    return Listing(name, code, agent, activity)
