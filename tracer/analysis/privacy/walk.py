"""The parts of a recording that can hold personal data: its snapshots, pieces and texts."""

import re
from collections.abc import Container, Iterable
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


def span_snapshots(*spans: Span) -> list[Digest | None]:
    found: list[Digest | None] = []
    for span in spans:
        found.append(span.start.input)
        for attempt in span.attempts:
            found.append(attempt.start.request)
            if back := attempt.end:
                found += (back.response, back.error.detail if back.error else None)
        if end := span.end:
            found += (
                end.input_after,
                end.output,
                end.interrupts,
                end.error.detail if end.error else None,
            )
    return found


def run_snapshots(run: Recording) -> list[Digest]:
    """The digest of each snapshot that a run refers to, roughly in the order they were taken."""
    found = [run.start.state, run.start.input, run.start.setting] if run.start else []
    found += span_snapshots(*run.spans)
    for step in run.steps:
        found += (step.before, step.after)
    if end := run.end:
        found += (end.state, end.interrupts, end.error.detail if end.error else None)
    return list(filter(None, dict.fromkeys(found)))


def pieces(contents: Contents, field: Digest) -> list[Digest]:
    """A field's messages, without reading them, or else the field itself."""
    messages = contents.message_digests(field)
    return [field] if messages is None else messages


def all_pieces(
    contents: Contents, snapshots: Iterable[Digest | None], without: Container[str] = ()
) -> set[Digest]:
    """The pieces in the snapshots, `without` the fields of some names."""
    fields = {
        field
        for snapshot in map(contents.snapshot, set(snapshots))
        if snapshot is not None
        for name, field in snapshot.digests.items()
        if name not in without
    }
    return set().union(*[pieces(contents, field) for field in fields])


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
                if type(key) is not str or not 0 < len(key) <= _SHORTEST_PICTURE or _is_label(key):
                    _gather((key, labelled(key, item), item), found)
                elif type(item) is str and 0 < len(item) <= _SHORTEST_PICTURE:
                    found += (key, item)
                else:
                    found.append(key)
                    _gather((item,), found)
        elif kind is Message:
            m, mark = value, type(value.content) is list and BLOCKS
            _gather((mark, m.content, m.tool_calls, m.name, m.id, m.tool_call_id, m.extra), found)
        elif kind is Instance:
            _gather((value.fields,), found)
        elif isinstance(value, list | tuple | set | frozenset):
            _gather(value, found)
        elif text := as_text(value):
            found.append(text)
