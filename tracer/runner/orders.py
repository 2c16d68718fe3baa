"""What a worker can be asked to do. Each is plain data: names and JSON, never code or paths."""

import json
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

Mode = Literal["offline", "strict", "live"]
Record = TypeVar("Record")


class Entry(Struct, frozen=True):
    """One middleware of a stack: the agent's own, or one built from the catalogue."""

    name: str
    """The middleware's `.name`."""
    offer: str = ""
    """Its name in the catalogue; empty for the agent's own."""
    arguments: dict[str, Any] = {}


class Stack(Struct, frozen=True):
    agent: str
    entries: tuple[Entry, ...] = ()
    model: str = ""
    """Replaces the agent's model, unless it is empty."""
    name: str = ""
    version: int = 0
    """The name and version that it is saved under, while it is unedited."""

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.entries]

    def is_like(self, other: "Stack") -> bool:
        """Whether the two run alike, whatever they are saved as."""
        return (self.entries, self.model) == (other.entries, other.model)

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}" if self.name else ""


class Options(Struct, frozen=True):
    """How to replay."""

    mode: Mode = "offline"
    from_run: int = 1
    text: str | None = None
    """Replaces the user's message in that run."""
    tools: tuple[str, ...] = ()
    """The tools that may really run in a live replay, where the tape has no result."""
    reuse: tuple[str, ...] = ()
    """Middleware that is not run: its recorded effect is applied instead."""
    let_out: tuple[str, ...] = ()
    """Middleware that may open connections and start programs although the replay is offline."""
    confirmed: bool = False
    """A live model may be sent values that the original kept from it."""


class Order(Struct, frozen=True):
    """With `replay`, play the thread's origin again; else run `text`. A `decision` resumes."""

    stack: Stack | None = None
    """None is the stack that the agent's code defines, or in a replay each run's own."""
    text: str = ""
    decision: Any = None
    context: dict[str, Any] | None = None
    replay: Options | None = None
    last_run: int = 0
    """Of the origin, which may go on while its replay is queued."""


def dump(record: Struct) -> str:
    # Not msgspec's JSON, which refuses lone surrogates and turns NaN into null.
    return json.dumps(msgspec.to_builtins(record))


def load(text: str | bytes, kind: type[Record]) -> Record:
    return msgspec.convert(json.loads(text), kind)
