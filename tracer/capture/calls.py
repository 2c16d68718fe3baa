"""The spans of model and tool calls, which a replay may answer from its tape."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal

from langchain_core.messages import BaseMessage

from tracer.capture import context, interception, payloads
from tracer.capture.facts import model_facts
from tracer.capture.journal import Later, guarded
from tracer.capture.spans import OpenSpan
from tracer.recording.events import Source, SpanEnd, SpanStart, Text, Usage

_MOST_TOKENS = 2**31 - 1


class CallSpan(OpenSpan):
    def __init__(
        self,
        place: context.Place,
        call: Literal["model", "decision", "tool"],
        target: Any,
        fields: Callable[[], payloads.Fields],
    ) -> None:
        kind: Literal["model", "tool"] = "tool" if call == "tool" else "model"
        super().__init__(place, kind, "", place.scope.journal.options.rules)
        self.source: Source | None = "live"
        self.streamed = False
        self.send: Callable[[Sequence[tuple[str, Any]]], None] | None = None
        self.writes: list[tuple[str, Any]] = []
        self._patience = 0.0
        self._call = call
        self._target = target
        self._fields = fields

    def opening(self, start: SpanStart) -> None:
        fields = self._fields()
        if "model" in fields:
            model = model_facts(fields["model"])
            override = fields.get("settings", {}).get("model")
            self.name = start.model = override if isinstance(override, str) else model["name"]
            start.provider = model["provider"]
        else:
            self.name = start.tool = str(fields.get("tool") or fields.get("name", ""))
        taken = self.journal.memory.take(fields, False, payloads.MODEL_REQUEST)
        start.name, start.messages = self.name, taken.messages
        payload = self.rules.inputs and payloads.as_read(fields)
        start.input, start.hidden = self.shown(self.rules.inputs, taken, payload)

    def closing(self, end: SpanEnd, returned: bool) -> None:
        end.source, end.streamed = self.source, self.streamed
        fields = payloads.direct_writes(self.writes) if self.writes else {}
        if returned:
            fields |= self._answered(end)
        if fields:
            # Not watched, since LangChain goes on to write the agent's name on a reply.
            taken = self.journal.memory.take(fields)
            end.output, end.hidden = self.shown(self.rules.outputs, taken, fields)

    def replayed(self) -> Callable[[], Any] | None:
        """What produces this call's result in a replay; None where the call is really made."""
        if interception.interceptor is None:
            return None
        taken: Later = self.start and self.start.input
        sent = interception.read(taken) if taken else None
        if sent is None:
            raise RuntimeError("Tracer could not record this call, so it cannot replay it.")
        caller, agent = context.caller(self.place), self.place.scope.blueprint.name
        by = caller.name if caller else None
        call = interception.Call(self._call, self.name, sent, by, agent, self._target, self.send)
        self.source = None  # Where the tape refuses, nothing answers.
        answer = interception.interceptor(call)
        self.source = answer.source if answer else "live"
        self._patience = answer.patience if answer else 0
        return answer.produce if answer else None

    async def areplayed(self) -> Callable[[], Any] | None:
        produce = self.replayed()
        if self._patience:
            await asyncio.wait([asyncio.Future[None]()], timeout=self._patience)
            self.source = None
        return produce

    @property
    def shows_tokens(self) -> bool:
        scope, options = self.place.scope, self.journal.options
        hidden = options.hides or options.anonymizer or scope.blueprint.reviews_replies
        return not hidden and self.place.span is None

    @guarded
    def token(self, text: Any) -> None:
        if self.start and text and isinstance(text, str):
            self.journal.emit(Text(self.id, text.encode(errors="replace").decode()))

    def _answered(self, end: SpanEnd) -> payloads.Fields:
        if self._call == "tool":
            return payloads.tool_response(self.result)
        if self._call == "decision":
            end.usage = _usage(getattr(self.result, "usage", None))
            return {"value": self.result}
        for message in self.result[:1]:
            end.usage = _usage(getattr(message, "usage_metadata", None))
            said = message.response_metadata
            end.model = str(said.get("model_name") or said.get("model") or "")
        return {"messages": self.result}


def call(span: CallSpan | None, real: Callable[[], Any]) -> Any:
    """Make a call, or have the replay answer it, inside its span."""
    if span is None:
        return real()
    with span:
        span.result = (span.replayed() or real)()
    return span.result


async def acall(span: CallSpan | None, real: Callable[[], Awaitable[Any]]) -> Any:
    if span is None:
        return await real()
    with span:
        produce = await span.areplayed()
        span.result = produce() if produce else await real()
    return span.result


def model_span(
    model: Any, messages: Callable[[], Sequence[BaseMessage]], arguments: Mapping[str, Any]
) -> CallSpan | None:
    """Its `result` is a list of messages."""
    return _model(model, "model", lambda: payloads.model_call(model, messages(), arguments))


def decision_span(model: Any, request: Any) -> CallSpan | None:
    return _model(model, "decision", lambda: {"model": model, "request": request})


def tool_span(target: Any, call: Mapping[str, Any], tool: Any, place: context.Place) -> CallSpan:
    return CallSpan(place, "tool", target, lambda: payloads.tool_call(call, tool))


def _model(
    model: Any, call: Literal["model", "decision"], fields: Callable[[], payloads.Fields]
) -> CallSpan | None:
    place = context.here()
    if place is None or (place.span and place.span.kind == "model"):
        return None  # A model that delegates to another makes one call, not two.
    return CallSpan(place, call, model, fields)


def _usage(usage: Any) -> Usage | None:
    if not isinstance(usage, dict):
        return None
    cache = usage.get("input_token_details") or {}
    counts = [usage.get("input_tokens"), usage.get("output_tokens")]
    counts += [cache.get("cache_read"), cache.get("cache_creation")]
    return Usage(*(min(max(int(count or 0), 0), _MOST_TOKENS) for count in counts))
