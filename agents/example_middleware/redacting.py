"""A redactor that covers what PIIMiddleware leaves out. The audit offers it as a fix for a leak."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ModelRequest,
    ModelResponse,
    Runtime,
)
from langchain_core.messages import AIMessage, BaseMessage

import tracer
from tracer.analysis.privacy import walk
from tracer.analysis.privacy.masks import Masks


@tracer.middleware("redact_everywhere")
class RedactEverywhere(AgentMiddleware):
    """Redact personal data in messages, the system prompt, replies and tool arguments.

    It finds what Tracer's detectors find, and any of `values`.
    """

    name = "redact_everywhere"

    def __init__(self, values: tuple[str, ...] = ()) -> None:
        self.values = values

    def before_agent(self, state: AgentState, runtime: Runtime) -> dict[str, Any] | None:
        messages = state["messages"]
        pairs = zip(messages, self.redact(messages), strict=True)
        changed = [new for old, new in pairs if new != old]
        return {"messages": changed} if changed else None

    def before_model(self, state: AgentState, runtime: Runtime) -> dict[str, Any] | None:
        return self.before_agent(state, runtime)

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        response = handler(self.guarded(request))
        return replace(response, result=self.redact(response.result))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        response = await handler(self.guarded(request))
        return replace(response, result=self.redact(response.result))

    def guarded(self, request: ModelRequest) -> ModelRequest:
        # Tokens that were streamed cannot be taken back, so the reply goes out whole.
        quiet = request.model.model_copy(update={"tags": [*(request.model.tags or ()), "nostream"]})
        [system] = self.redact([request.system_message]) if request.system_message else [None]
        messages = self.redact(request.messages)
        return request.override(model=quiet, system_message=system, messages=messages)

    def redact(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        masks = Masks()
        for value in filter(str.strip, self.values):
            masks.add(value, "value")
        for text in walk.texts([message.content for message in messages]):
            masks.learn_text(text)

        def clean(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: clean(item) for key, item in value.items()}
            if isinstance(value, list):
                return [clean(item) for item in value]
            text = walk.as_text(value)
            if not masks.hits(text):
                return value
            return masks.text(text, lambda secret: f"[REDACTED_{secret.type.upper()}]")

        redacted = []
        for message in messages:
            update = {"content": clean(message.content)}
            if isinstance(message, AIMessage):
                update["tool_calls"] = [{**c, "args": clean(c["args"])} for c in message.tool_calls]
            redacted.append(message.model_copy(update=update))
        return redacted
