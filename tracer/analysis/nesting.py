"""Where a span stands in its agent: what is around it, and whose code it is."""

from collections.abc import Iterable

from tracer.recording.agents import HookCode
from tracer.recording.spans import Span


def layers(span: Span) -> list[tuple[Span, int]]:
    """The spans of the same agent around this one, outermost first.

    Each comes with the call of its handler that led inward, or 0 where its own code did.
    """
    found = []
    while span.parent and span.parent.start.scope == span.start.scope:
        found.append((span.parent, span.start.attempt))
        span = span.parent
    return found[::-1]


def in_loop(span: Span) -> bool:
    """Whether the span is part of its agent's loop, and not a call that a hook or tool made."""
    caller = span.caller
    return caller is None or caller.start.scope != span.start.scope


def is_agents_model_call(span: Span) -> bool:
    return span.kind == "model" and in_loop(span)


def by_end(spans: Iterable[Span]) -> list[Span]:
    """In the order that they ended, so a wrap hook comes after the calls inside it."""
    return sorted(spans, key=lambda span: (span.end.at if span.end else 0, -span.id))


def code_of(span: Span) -> HookCode | None:
    middleware = span.agent.middleware(span.name)
    hooks = middleware.hooks.items() if middleware else ()
    return next((code for hook, code in hooks if hook == span.kind), None)
