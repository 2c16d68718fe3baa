"""Where in a run the calling code is."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from langchain_core.runnables.config import var_child_runnable_config
from msgspec import Struct

from tracer.capture.feed import Address

if TYPE_CHECKING:
    from tracer.capture.scopes import Scope
    from tracer.capture.spans import OpenSpan

SCOPE_KEY = "__tracer_scope"
"""An agent's scope travels in its config: a generator cannot keep a context variable set."""


class Place(Struct):
    scope: Scope
    span: OpenSpan | None
    attempt: int = 0
    """Which call of the span's handler this is inside; 0 for the span's own code."""


current: ContextVar[Place | None] = ContextVar("tracer_place", default=None)
"""Spans put it back by `set`: `reset` raises when a coroutine is closed from another context."""
assignment: ContextVar[Address | None] = ContextVar("tracer_assignment", default=None)


def here() -> Place | None:
    """The place of the calling code, or None outside a recorded run."""
    place = current.get()
    config = var_child_runnable_config.get()
    scope: Scope | None = config.get("configurable", {}).get(SCOPE_KEY) if config else None
    if scope and (place is None or scope.outer is place):
        place = Place(scope, scope.parent)
    return place if place and not place.scope.journal.ended else None


def caller(place: Place) -> OpenSpan | None:
    """The hook or tool whose own code is running; None for an agent's own work."""
    while place.span and place.attempt:
        place = place.span.place
    return place.span


def current_middleware() -> str | None:
    """The middleware whose own code is running, also through a call that it makes."""
    place = here()
    span = place and caller(place)
    while span and span.kind in ("model", "tool"):
        span = caller(span.place)
    return span.name if span else None


@contextmanager
def assigned(*, run: str, thread: str, agent: str) -> Iterator[None]:
    """Record the run that starts in this block under these names."""
    token = assignment.set(Address(run, agent, thread))
    try:
        yield
    finally:
        assignment.reset(token)
