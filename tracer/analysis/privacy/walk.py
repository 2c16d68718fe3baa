"""The parts of a recording that can hold personal data: its snapshots, pieces and texts."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from tracer.recording.contents import Contents
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.recording.values import Digest, Instance, Message

BLOCKS = "¶"
"""Among the texts, it opens a message of several blocks, which readers will join."""
_SHORTEST_PICTURE = 48
_PICTURE_BYTES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF")
_PICTURE_TEXT = re.compile(
    r"(?:data:[\w/+.-]+;base64,|iVBORw0KGgo|/9j/|R0lGOD|UklGR)[A-Za-z0-9+/=]{40,}+"
)
_LABEL = re.compile(
    r"(?i)(?:phone|mobile|tel|ssn|key|secret|token|passw\w+|电话|手机|密码)(?:_?number|号)?$"
)


def span_snapshots(span: Span) -> Iterator[Digest | None]:
    yield span.start.input
    for attempt in span.attempts:
        yield attempt.start.request
        if attempt.end:
            yield attempt.end.response
            yield attempt.end.error.detail if attempt.end.error else None
    if end := span.end:
        yield from (end.input_after, end.output, end.interrupts)
        yield end.error.detail if end.error else None


def run_snapshots(run: Recording) -> Iterator[Digest | None]:
    """The digest of every snapshot that a run refers to, roughly in the order they were taken."""
    if run.start:
        yield from (run.start.state, run.start.input, run.start.setting)
    for span in run.spans:
        yield from span_snapshots(span)
    for step in run.steps:
        yield from (step.before, step.after)
    if run.end:
        yield from (run.end.state, run.end.interrupts)
        yield run.end.error.detail if run.end.error else None


def pieces(contents: Contents, field: Digest) -> list[Digest]:
    """A field's messages, without reading them, or else the field itself."""
    messages = contents.message_digests(field)
    return [field] if messages is None else messages


def as_text(scalar: Any) -> str:
    """The text to search in a scalar. Pictures have none, and a card may come as a number."""
    if type(scalar) is str:
        is_picture = len(scalar) > _SHORTEST_PICTURE and _PICTURE_TEXT.fullmatch(scalar)
        return "" if is_picture else scalar
    if type(scalar) is bytes:
        return "" if scalar.startswith(_PICTURE_BYTES) else scalar.decode(errors="surrogateescape")
    if type(scalar) is int and 1000 <= scalar < 10**30:
        return str(scalar)
    return ""


def labelled(key: Any, value: Any) -> str:
    """A field as a sentence, where its name says what the value is: `{"password": ...}`."""
    if type(key) is str and len(key) < 64 and _is_label(key) and (text := as_text(value)):
        return f"{key}: {text}"
    return ""


@lru_cache(maxsize=4096)
def _is_label(key: str) -> bool:
    return _LABEL.search(key) is not None


def texts(value: Any) -> list[str]:
    """Every text in a recorded value, dictionary keys included, in reading order."""
    found: list[str] = []
    _gather((value,), found)
    return found


def _gather(values: Iterable[Any], found: list[str]) -> None:
    for value in values:
        if not value:
            continue
        kind = type(value)
        if kind is str and len(value) <= _SHORTEST_PICTURE:
            found.append(value)
        elif kind is dict:
            for key, item in value.items():
                _gather((key, labelled(key, item), item), found)
        elif kind is Message:
            m, mark = value, type(value.content) is list and BLOCKS
            _gather((mark, m.content, m.tool_calls, m.name, m.id, m.tool_call_id, m.extra), found)
        elif kind is Instance:
            _gather((value.fields,), found)
        elif isinstance(value, list | tuple | set | frozenset):
            _gather(value, found)
        elif text := as_text(value):
            found.append(text)
