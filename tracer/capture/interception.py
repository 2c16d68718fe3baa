"""Lets a replay answer model and tool calls in the place of the real ones."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tracer.capture.publisher import Publisher
from tracer.capture.versions import Taken
from tracer.recording.contents import Contents, Snapshot
from tracer.recording.events import Source


@dataclass(frozen=True)
class Call:
    kind: Literal["model", "decision", "tool"]
    name: str
    input: Snapshot
    """In the same form as a recorded call's input."""
    caller: str | None
    """The middleware or tool whose own code makes the call."""
    agent: str
    target: Any
    """The model, the `ToolCallRequest`, or the tool that a hook invokes."""
    send: Callable[[Sequence[tuple[str, Any]]], None] | None = None
    """For the agent's tool calls: writes (key, value) pairs straight to the graph's state."""


@dataclass(frozen=True)
class Answer:
    source: Source
    produce: Callable[[], Any] | None
    """Returns the call's result or raises its error. None runs the real call under this label."""
    patience: float = 0
    """Seconds for which an async call first waits to be cancelled, as the recorded one was."""


Interceptor = Callable[[Call], Answer | None]

interceptor: Interceptor | None = None
_publisher, _publishing = Publisher(), threading.Lock()
_contents = Contents(_publisher.released.get)


def install(answer: Interceptor | None) -> None:
    """From now on `answer` is asked before each call in the process. None lets a call go out."""
    global interceptor
    interceptor = answer


def read(taken: Taken) -> Snapshot | None:
    """A snapshot as it will be read from the recording."""
    with _publishing:
        return _contents.snapshot(_publisher.publish(taken))
