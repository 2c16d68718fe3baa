"""Calling the handler more than once. Tracer shows each call as a numbered attempt."""

import time
from collections.abc import Callable

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langgraph.errors import GraphBubbleUp

import tracer


@tracer.middleware("retry")
class Retry(AgentMiddleware):
    """Try a failing model call again, waiting twice as long each time."""

    name = "retry"

    def __init__(self, attempts: int = 3, delay: float = 0.2) -> None:
        self.attempts = attempts
        self.delay = delay

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        for attempt in range(self.attempts - 1):
            try:
                return handler(request)
            except GraphBubbleUp:  # A pause for a person is not a failure.
                raise
            except Exception:
                time.sleep(self.delay * 2**attempt)
        return handler(request)
