"""What a live run may not show yet, because a hook could still redact something in it."""

import re
from collections.abc import Iterable

from tracer.analysis.privacy import walk
from tracer.analysis.privacy.detectors.match import CJK
from tracer.analysis.privacy.masks import Masks
from tracer.analysis.privacy.spelling import displayable, folded
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.recording.values import Digest

HELD = "‹shown once the hooks have run›"

_FACTS = frozenset({"model", "tools", "tool_choice", "response_format", "settings", "name", "id"})
_UNFINISHED_BACKWARDS = re.compile(
    rf"(?:[{CJK}]{{1,4}}(?=[/\\]))?[^\s{CJK}]*+(?:\s?(?:[\d().+-]++|[A-Z\d]{{1,4}}+)(?![a-z]))*+"
)
"""Matched against reversed text: the last word, and the groups of a number that lead up to it."""
_CUSTOM_TAIL = 64


def held(run: Recording, previous: Recording | None = None) -> frozenset[Digest]:
    """The messages and values of a raw recording whose text must wait. None once it has ended.

    Everything that the agent's own model was sent has passed the hooks before it. A reply has
    passed its hooks when its tools start. Give the run before as `previous`, so that what the two
    share, such as the system prompt, stays in view.
    """
    if run.end:
        return frozenset()
    if run.start is None:
        return frozenset(_pieces(run, walk.run_snapshots(run)))
    passed: list[Digest | None] = [run.start.state, run.start.setting]
    calls = [span for span in run.spans if span.kind == "model" and span.caller is None]
    if calls:
        last = calls[-1]
        horizon = last.start.at
        passed += (run.start.input, last.start.input)
        for span in run.spans[: run.spans.index(last)]:
            passed.append(span.start.input)
            passed += (each.start.request for each in span.attempts if each.start.at <= horizon)
            if span.end and span.end.at <= horizon:
                passed += walk.span_snapshots(span)
                passed += (span.step.before, span.step.after) if span.is_node and span.step else ()
        passed += _reply_once_checked(run, last)
    waiting = _pieces(run, set(walk.run_snapshots(run)).difference(passed))
    if waiting:  # While the model answers nothing waits, and a long run need not be read.
        waiting -= _pieces(run, passed)
    if waiting and previous:
        waiting -= _pieces(previous, walk.run_snapshots(previous))
    return frozenset(waiting)


def _reply_once_checked(run: Recording, call: Span) -> list[Digest | None]:
    """The snapshots from a model's reply up to its tools' requests, if no hook can change them."""
    if call.end is None:
        return []
    replies = [each for each in call.output.messages if each.role == "ai"] if call.output else []
    wanted = sum(len(reply.tool_calls) for reply in replies)
    later = run.spans[run.spans.index(call) + 1 :]
    tools = [span for span in later if span.kind == "tool" and span.caller is None]
    if not wanted or len(tools) < wanted:
        rewriters = ("wrap_model_call", "after_model", "wrap_tool_call", "after_agent")
        is_final = not any(hook in each.hooks for each in run.agent.stack for hook in rewriters)
        return [call.end.output] if is_final else []
    passed = [call.end.output]
    for span in run.spans:
        if span.kind in ("wrap_model_call", "after_model") and span.start.scope == 0:
            # The hooks of the next round are given the tools' results, which are still unchecked.
            passed += walk.span_snapshots(span) if span.start.at <= tools[0].start.at else ()
        elif span.kind in ("wrap_tool_call", "tool") and span.caller is None:
            passed += (span.start.input, *(each.start.request for each in span.attempts))
    return passed


def _pieces(run: Recording, snapshots: Iterable[Digest | None]) -> set[Digest]:
    return walk.all_pieces(run.contents, snapshots, without=_FACTS)


def safe_text(span: Span, masks: Masks) -> str:
    """The masked tokens of a reply, without an end that more tokens could turn into a secret."""
    text = "" if masks.incomplete else span.text
    if span.caller is not None and span.caller.kind != "tool":
        return ""  # A hook's own model reads text that has yet to be redacted.
    if span.status != "ok":
        text = text[: _settled(text, masks)]
    return displayable(masks.text(text))


def _settled(text: str, masks: Masks) -> int:
    cut = max(0, len(text) - _CUSTOM_TAIL) if masks.scanner.custom else len(text)
    unfinished = _UNFINISHED_BACKWARDS.match(text[:cut][::-1])
    cut -= unfinished.end() if unfinished else 0
    lowered = folded(text)
    for secret in masks.secrets:
        value = folded(secret.value)
        start = lowered.find(value[0], max(0, len(text) - len(value)), cut)
        while start >= 0 and not value.startswith(lowered[start:]):
            start = lowered.find(value[0], start + 1, cut)
        cut = cut if start < 0 else start
    for hit in reversed(masks.hits(text)):
        if hit.start < cut < hit.end:
            cut = hit.start
    return cut
