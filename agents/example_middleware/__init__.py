"""Middleware of each common kind. Those marked `@tracer.middleware` are in the stack editor."""
