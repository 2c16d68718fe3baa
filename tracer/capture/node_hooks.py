"""Records the four hooks that are nodes of the graph: state in, an update out."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from langgraph.types import Command

from tracer.capture import context, payloads
from tracer.capture.hooks import HookSpan
from tracer.capture.versions import differing
from tracer.recording.agents import Hook
from tracer.recording.events import SpanEnd, SpanStart


class NodeSpan(HookSpan):
    keyed = True

    def __init__(self, place: context.Place, hook: Hook, name: str, state: Any) -> None:
        super().__init__(place, hook, name)
        self._state = state

    def opening(self, start: SpanStart) -> None:
        self._given = payloads.keys_of(self._state).copy()
        self._fields = payloads.state(self._given)
        memory = self.journal.memory
        self._taken, self._watch = memory.take(self._fields, True), memory.watch
        start.messages = self._taken.messages
        payload = self.rules.inputs and self.without_withheld(self._state)
        start.input, start.hidden = self.shown(self.rules.inputs, self._taken, payload)

    def closing(self, end: SpanEnd, returned: bool) -> None:
        if self._watch is not self.journal.memory.watch:
            self._compare(end)
        if not returned:
            return
        update = payloads.update(self.result)
        if keys := self.rebound(self._state, self._given):
            end.assigned = tuple(key for key in keys if key not in update)
        if self.result is not None or self.rules.outputs:
            self._returned(end, update)

    def _compare(self, end: SpanEnd) -> None:
        after = self.journal.memory.take(self._fields)
        end.mutated = differing(self._taken, after)
        if end.mutated:
            self.withhold(end.mutated)
            end.input_after = None if self.hides else self.journal.publish(after, keyed=True)

    def _returned(self, end: SpanEnd, update: payloads.Fields) -> None:
        taken = self.journal.memory.take(update)
        if self.rules.outputs:
            # A hook that hands back the state does not become the writer of what is withheld in it.
            changed, withheld = differing(self._taken, taken), self.journal.withheld
            self.withhold(key for key in update if key in changed or key not in withheld)
        end.jump = payloads.destination(update.get(payloads.JUMP))
        if isinstance(self.result, Command):
            end.goto = payloads.destination(self.result.goto)
        payload = self.rules.outputs and self.without_withheld(self.result, but_own=True)
        end.output, end.hidden = self.shown(self.rules.outputs, taken, payload)


def recorded(function: Callable[..., Any], hook: Hook, name: str) -> Callable[..., Any]:
    @wraps(function)
    def run(state: Any, /, *args: Any, **kwargs: Any) -> Any:
        place = context.here()
        if place is None:
            return function(state, *args, **kwargs)
        with (span := NodeSpan(place, hook, name, state)):
            span.result = function(state, *args, **kwargs)
        return span.result

    return run


def arecorded(function: Callable[..., Any], hook: Hook, name: str) -> Callable[..., Any]:
    @wraps(function)
    async def run(state: Any, /, *args: Any, **kwargs: Any) -> Any:
        place = context.here()
        if place is None:
            return await function(state, *args, **kwargs)
        with (span := NodeSpan(place, hook, name, state)):
            span.result = await function(state, *args, **kwargs)
        return span.result

    return run
