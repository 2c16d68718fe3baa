"""Records the two hooks that wrap a call, and each call that they make to their handler."""

import itertools
from collections.abc import Callable
from functools import wraps
from typing import Any

from langchain_core.messages import AIMessage

from tracer.capture import context, payloads
from tracer.capture.describe import names_used
from tracer.capture.facts import model_facts
from tracer.capture.hooks import HookSpan
from tracer.capture.journal import changes, guarded
from tracer.capture.memory import MESSAGE_LISTS
from tracer.capture.spans import status_of
from tracer.capture.versions import Taken, differing
from tracer.recording.agents import Hook
from tracer.recording.events import Back, Pass, SpanEnd, SpanStart

_JUMP = f"update.{payloads.JUMP}"


class _Attempt:
    """Use it around a call of the handler; set `response` to what that returned."""

    __slots__ = ("_outer", "_span", "number", "response")

    def __init__(self, span: "WrapSpan", request: Any) -> None:
        self._span = span
        self.number = next(span.attempts)
        self.response: Any = None
        span.passing(self.number, request)

    def __enter__(self) -> None:
        place = context.Place(self._span.place.scope, self._span, self.number)
        self._outer = context.current.get()
        context.current.set(place)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        context.current.set(self._outer)
        self._span.back(self, error)


class WrapSpan(HookSpan):
    def __init__(self, place: context.Place, hook: Hook, name: str, request: Any) -> None:
        super().__init__(place, hook, name)
        on_model = hook == "wrap_model_call"
        self._request_fields = payloads.model_request if on_model else payloads.tool_request
        self._readers = payloads.MODEL_REQUEST if on_model else MESSAGE_LISTS
        self._response_fields = payloads.model_response if on_model else payloads.tool_response
        self._request = request
        self.attempts = itertools.count(1)
        self._inside = 0
        """How many calls of the handler are under way."""
        self._mutated: dict[str, None] = {}
        self._assigned: list[str] = []
        self._response = Taken()
        self._other_models: tuple[object, ...] = ()

    def opening(self, start: SpanStart) -> None:
        self._parts = payloads.request_parts(self._request)
        self._given = payloads.keys_of(self._request.state).copy()
        fields = self._request_fields(self._parts)
        taken = self.journal.memory.take(fields, True, self._readers)
        self._received = self._seen = self._left = taken
        start.messages, start.tool = taken.messages, fields.get("name", "")
        if "model" in fields:
            model = model_facts(fields["model"])
            start.model, start.provider = model["name"], model["provider"]
        payload = self.rules.inputs and self._payload()
        start.input, start.hidden = self.shown(self.rules.inputs, self._received, payload)

    def closing(self, end: SpanEnd, returned: bool) -> None:
        self._check_request()
        end.mutated = tuple(self._mutated)
        fields = self._response_fields(self.result) if returned else {}
        taken = self.journal.memory.take(fields)
        if returned:
            end.changed = changes(self._response, taken)
            self._withhold(self._response, taken)
        if end.mutated and not self.hides:
            end.input_after = self.journal.publish(self._left)
        if self._assigned:
            kept = (key for key in self._assigned if f"update.{key}" not in fields)
            end.assigned = tuple(dict.fromkeys(kept))
        if returned:
            if _JUMP in fields and _JUMP in differing(self._response, taken):
                end.jump = payloads.destination(fields[_JUMP])
            end.output, end.hidden = self.shown(self.rules.outputs, taken, self.result)

    @guarded
    def passing(self, attempt: int, request: Any) -> None:
        if self.start is None:
            return
        journal = self.journal
        event = Pass(self.id, attempt, journal.now())
        journal.memory.check(True)
        self._check_request()
        self._inside += 1
        parts = payloads.request_parts(request)
        if (model := parts.get("model")) is not self._parts.get("model"):
            event.model_number = self._number_of(model)
        fields = self._request_fields(parts)
        taken = journal.memory.take(fields, True, self._readers)
        event.changed, event.messages = changes(self._received, taken), taken.messages
        self._withhold(self._received, taken)
        event.model = model_facts(model)["name"] if "model" in fields else ""
        event.request = None if self.rules.inputs else journal.publish(taken)
        journal.emit(event)

    @guarded
    def back(self, attempt: _Attempt, error: BaseException | None) -> None:
        if self.start is None:
            return
        journal = self.journal
        self._inside -= 1
        self._seen = self._take_request()  # What changed meanwhile is not this hook's doing.
        self._given = payloads.keys_of(self._request.state).copy()
        event = Back(self.id, attempt.number, 0, status_of(error))
        fields = {} if error else self._response_fields(attempt.response)
        self._response = journal.memory.take(fields, True)
        if error is None and not self.rules.outputs:
            event.response = journal.publish(self._response)
        elif error and event.status == "error":
            event.error = journal.failure(error, self.hides)
        event.at = journal.now()
        journal.emit(event)

    def _number_of(self, model: object) -> int:
        for number, other in enumerate(self._other_models, 1):
            if other is model:
                return number
        self._other_models += (model,)
        return len(self._other_models)

    def _withhold(self, before: Taken, after: Taken) -> None:
        if self.rules.outputs:
            fields = differing(before, after)
            self.withhold(name.partition(".")[2] for name in fields if "." in name)

    def _take_request(self) -> Taken:
        return self.journal.memory.take(self._request_fields(self._parts), True, self._readers)

    def _check_request(self) -> None:
        if not self._inside:
            now = self._take_request()
            if now is not self._seen and (changed := differing(self._seen, now)):
                self._withhold(self._seen, now)
                self._seen = self._left = now
                if self._shares_state_unread():
                    others = {
                        name: now.fields[name] for name in changed if name.startswith("state.")
                    }
                    self._received = self._received.but_with(others)
                    changed = tuple(name for name in changed if name not in others)
                self._mutated |= dict.fromkeys(changed)
            self._assigned += self.rebound(self._request.state, self._given)

    def _shares_state_unread(self) -> bool:
        """Whether an edit of the state must be the work of a parallel tool call."""
        messages = reversed(self._given.get("messages") or ())
        calls = next((each.tool_calls for each in messages if isinstance(each, AIMessage)), ())
        if self.kind != "wrap_tool_call" or len(calls) < 2:
            return False
        own = (each for each in self.place.scope.blueprint.middleware if each.name == self.name)
        return not any("state" in names_used(each) for each in own)

    def _payload(self) -> dict[str, Any]:
        """What LangChain gives `process_inputs`."""
        parts = {name: part for name, part in self._parts.items() if name != "runtime"}
        return {"request": parts | {"state": self.without_withheld(self._request.state)}}


def recorded(function: Callable[..., Any], hook: Hook, name: str) -> Callable[..., Any]:
    @wraps(function)
    def run(request: Any, handler: Callable[[Any], Any], /, **kwargs: Any) -> Any:
        place = context.here()
        if place is None:
            return function(request, handler, **kwargs)

        def handle(request: Any) -> Any:
            with (attempt := _Attempt(span, request)):
                attempt.response = handler(request)
            return attempt.response

        with (span := WrapSpan(place, hook, name, request)):
            span.result = function(request, handle, **kwargs)
        return span.result

    return run


def arecorded(function: Callable[..., Any], hook: Hook, name: str) -> Callable[..., Any]:
    @wraps(function)
    async def run(request: Any, handler: Callable[[Any], Any], /, **kwargs: Any) -> Any:
        place = context.here()
        if place is None:
            return await function(request, handler, **kwargs)

        async def handle(request: Any) -> Any:
            with (attempt := _Attempt(span, request)):
                attempt.response = await handler(request)
            return attempt.response

        with (span := WrapSpan(place, hook, name, request)):
            span.result = await function(request, handle, **kwargs)
        return span.result

    return run
