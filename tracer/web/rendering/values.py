"""Any recorded value, spelled like JSON, a stretch at a time.

The server spells numbers, so that a browser cannot round them.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from django.utils.safestring import SafeString

from tracer.recording.values import Cut, Instance, Message
from tracer.web.rendering.text import plain

Token = tuple[str, str]
"""A CSS class, or none, and text."""

_MESSAGE_FIELDS = ("role", "content", "id", "name", "tool_calls", "tool_call_id", "status")
_MOST_DECIMAL_BITS = 14_000
"""Python refuses to print a longer integer in decimal."""


class Excerpt(NamedTuple):
    html: SafeString
    rest: int | None
    """Where the next stretch starts, if there is one."""


def excerpt(tokens: Iterable[Token], length: int, start: int = 0) -> Excerpt:
    html: list[str] = []
    place, stop = 0, start + length
    for style, text in tokens:
        if part := text[max(0, start - place) : stop - place]:
            html.append(f'<span class="{style}">{plain(part)}</span>' if style else plain(part))
        place += len(text)
        if place > stop:
            return Excerpt(SafeString("".join(html)), stop)
    return Excerpt(SafeString("".join(html)), None)


def spell(value: Any, indent: str | None = "\n") -> Iterator[Token]:
    """The value's tokens; on one line where `indent` is None."""
    if isinstance(value, Message):
        fields = {name: getattr(value, name) for name in _MESSAGE_FIELDS}
        value = {
            name: each for name, each in fields.items() if each not in (None, [])
        } | value.extra
    if isinstance(value, Instance):
        yield "", value.type.rpartition(".")[2] + " "
        value = value.fields
    if isinstance(value, Mapping):
        pairs = (_pair(key, value[key], _deeper(indent)) for key in value)
        yield from _enclosed("{", pairs, "}", indent)
    elif isinstance(value, list | tuple | set | frozenset):
        yield from _enclosed("[", (spell(each, _deeper(indent)) for each in value), "]", indent)
    else:
        yield _scalar(value)


def _deeper(indent: str | None) -> str | None:
    return indent and indent + "  "


def _pair(key: Any, value: Any, indent: str | None) -> Iterator[Token]:
    yield from (("key", text) for _, text in spell(key, None))
    yield "", ": "
    yield from spell(value, indent)


def _enclosed(
    opening: str, items: Iterable[Iterator[Token]], closing: str, indent: str | None
) -> Iterator[Token]:
    empty = True
    for item in items:
        yield "", opening + (_deeper(indent) or "") if empty else "," + (_deeper(indent) or " ")
        yield from item
        empty = False
    yield "", opening + closing if empty else (indent or "") + closing


def _scalar(value: Any) -> Token:
    if isinstance(value, Cut):
        return "cut", f"[{value.reason}]"
    if isinstance(value, str):
        return "string", json.dumps(value, ensure_ascii=False)
    if isinstance(value, int) and value.bit_length() > _MOST_DECIMAL_BITS:
        return "literal", hex(value)
    if value is None or isinstance(value, int | float):
        return "literal", json.dumps(value)
    return "literal", str(value)
