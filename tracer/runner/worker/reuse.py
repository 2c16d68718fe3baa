"""Applies a middleware's recorded effect in the place of its hooks."""

import copy
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from langchain.agents.middleware import ExtendedModelResponse, ModelResponse
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from tracer.capture.facts import tool_facts
from tracer.recording.agents import HOOKS, WRAP_HOOKS, Hook
from tracer.recording.contents import Snapshot
from tracer.recording.spans import Attempt, Span
from tracer.runner.turns import Turn, answered
from tracer.runner.worker.answers import raise_as_recorded, tool_result
from tracer.runner.worker.building import Middleware
from tracer.runner.worker.forms import Models
from tracer.runner.worker.player import Player
from tracer.runner.worker.reviving import prefixed, revive


class Reuse:
    def __init__(self, names: tuple[str, ...], player: Player) -> None:
        self._names = names
        self._player = player
        self._lock = threading.Lock()
        self._spans: list[Span] = []
        self.used: set[int] = set()

    def wind_to(self, turn: Turn, used: Iterable[int]) -> None:
        self.used = set(used)
        self._spans = [
            span
            for recording in turn.recordings
            for span in recording.spans
            if span.name in self._names and span.start.scope == 0 and not span.is_call
            if answered(span) and span.status != "interrupted"
        ]

    def substitute(self, middleware: Middleware, models: Models) -> Middleware:
        """LangChain looks at the class to see which hooks there are, and calls the instance's."""
        if middleware.name not in self._names:
            return middleware
        double = copy.copy(middleware)
        for hook in HOOKS:
            make = self._wrap_hooks if hook in WRAP_HOOKS else self._node_hooks
            vars(double)[hook], vars(double)[f"a{hook}"] = make(middleware.name, hook, models)
        return double

    def _node_hooks(self, name: str, hook: Hook, models: Models) -> tuple[Any, Any]:
        def run(state: Any, runtime: Any) -> Any:
            return _update(self._next(name, hook), state["messages"])

        async def run_async(state: Any, runtime: Any) -> Any:
            return run(state, runtime)

        return run, run_async

    def _wrap_hooks(self, name: str, hook: Hook, models: Models) -> tuple[Any, Any]:
        def run(request: Any, handler: Any) -> Any:
            effect = _Wrapping(self._next(name, hook, request), request, models)
            for passed in effect.requests():
                with effect:
                    effect.result = handler(passed)
            return effect.outcome()

        async def run_async(request: Any, handler: Any) -> Any:
            effect = _Wrapping(self._next(name, hook, request), request, models)
            for passed in effect.requests():
                with effect:
                    effect.result = await handler(passed)
            return effect.outcome()

        return run, run_async

    def _next(self, name: str, hook: Hook, request: Any = None) -> Span:
        call = getattr(request, "tool_call", {})
        with self._lock:
            for place, span in enumerate(self._spans):
                fits = (span.name, span.kind) == (name, hook) and place not in self.used
                if fits and (not call or _is_around(span, call)):
                    self.used.add(place)
                    return span
        self._player.lack_effect(name, hook)


def _is_around(span: Span, call: Mapping[str, Any]) -> bool:
    seen: Mapping[str, Any] = span.input or {}
    return span.start.tool == call["name"] and seen.get("id") in (None, call["id"])


def _update(span: Span, messages: list[Any]) -> dict[str, Any] | None:
    """A node hook's update, about the messages that now stand where the recorded ones did."""
    raise_as_recorded(span)
    before = span.input.messages if span.input else ()
    update: dict[str, Any] = {}
    if span.end and (changed := span.input_after):
        update = {key: revive(changed[key]) for key in span.end.mutated if key in changed}
    update |= revive(span.output or {})
    ids = {old.id: new.id for old, new in zip(reversed(before), reversed(messages), strict=False)}
    for message in update.get("messages", ()):
        message.id = ids.get(message.id, message.id)
    return update or None


class _Wrapping:
    """One call of a wrap hook. As a context manager it surrounds one attempt."""

    def __init__(self, span: Span, request: Any, models: Models) -> None:
        self._span, self._request, self._models = span, request, models
        self._error: BaseException | None = None
        self.result: Any = None

    def __enter__(self) -> None:
        self._error = None

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        self._error = error
        return isinstance(error, Exception) and not isinstance(error, GraphBubbleUp)

    def requests(self) -> Iterator[Any]:
        return map(self._passed, self._span.attempts)

    def outcome(self) -> Any:
        span = self._span
        raise_as_recorded(span)
        last = span.attempts[-1].end if span.attempts else None
        if last and last.status == "ok" and self._error:
            raise self._error
        if last and last.status == "ok" and span.end and not span.end.changed:
            return self.result
        if span.kind == "wrap_tool_call":
            return tool_result(span, self._request.tool_call["id"])
        output: Mapping[str, Any] = span.output or {}
        messages = revive(output.get("messages", []))
        response = ModelResponse(messages, revive(output.get("structured_response")))
        update = prefixed(output, "update")
        return ExtendedModelResponse(response, Command(update=update)) if update else response

    def _passed(self, attempt: Attempt) -> Any:
        request, passed = self._request, attempt.request
        if passed is None or not attempt.start.changed:
            return request
        if self._span.kind == "wrap_tool_call":
            changed = {key for key in attempt.start.changed if key in ("name", "args")}
            call = request.tool_call | {key: revive(passed.get(key, {})) for key in changed}
            return request.override(tool_call=call)
        return request.override(**dict(self._overrides(attempt, passed)))

    def _overrides(self, attempt: Attempt, passed: Snapshot) -> Iterator[tuple[str, Any]]:
        for field in attempt.start.changed:
            if field == "model" and attempt.start.model in self._models:
                yield "model", self._models[attempt.start.model]()
            elif field == "messages":
                yield "messages", self._messages(passed)
            elif field == "tools":
                by_name = {tool_facts(tool)["name"]: tool for tool in self._request.tools}
                names = [tool["name"] for tool in passed.get("tools", ())]
                yield "tools", [by_name[name] for name in names if name in by_name]
            elif field == "system":
                yield "system_message", revive(passed.get(field))
            elif field == "settings":
                yield "model_settings", revive(passed.get(field, {}))
            elif field == "tool_choice":
                yield field, revive(passed.get(field))

    def _messages(self, passed: Snapshot) -> list[Any]:
        """Messages that the hook left alone are taken as they are now."""
        received = self._span.input.messages if self._span.input else ()
        pairs = zip(reversed(received), reversed(self._request.messages), strict=False)
        now = {old.digest: new for old, new in pairs}
        return [now.get(each.digest) or revive(each) for each in passed.messages]
