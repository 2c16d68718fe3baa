"""Records, explains and replays LangChain agent middleware."""

from tracer.registry import agent, middleware, model

__all__ = ["agent", "middleware", "model"]
