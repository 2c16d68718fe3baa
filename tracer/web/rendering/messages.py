"""A message, as the blocks of its card."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, Literal, NamedTuple

import msgspec
from django.utils.safestring import SafeString

from tracer.recording.values import Cut, Message
from tracer.web.rendering import text
from tracer.web.rendering.formats import Look
from tracer.web.rendering.values import Excerpt, excerpt, spell

FIRST_STRETCH = 3_000
"""Characters that a card shows before it offers the rest."""
MOST_BLOCKS = 60
_LINE = 60

ROLES = {
    "human": Look("User", "user"),
    "ai": Look("Assistant", "sparkles"),
    "system": Look("System", "settings"),
    "tool": Look("Tool result", "wrench"),
    "remove": Look("Removal", "trash"),
}
# SVG is left out: it can hold script.
_PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_DATA_ADDRESS = re.compile(r"data:([\w/+.-]+);base64,")
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call")


class Block(NamedTuple):
    kind: Literal["text", "markdown", "reasoning", "image", "call", "other"]
    html: SafeString = SafeString("")
    label: str = ""
    place: int = 0
    """Its index in the message's content."""
    rest: int | None = None


class Picture(NamedTuple):
    type: str
    base64: str


def content_of(message: Message) -> list[Any]:
    return message.content if isinstance(message.content, list) else [message.content]


def text_of(block: Any) -> str | None:
    if isinstance(block, dict):
        block = block.get("text") or block.get("reasoning") or block.get("thinking")
    return block if isinstance(block, str) else None


def picture_of(block: Any) -> Picture | None:
    """The picture in a content block of LangChain's, OpenAI's or Anthropic's form."""
    match block:
        case {"image_url": {"url": str(address)} | str(address)} | {"url": str(address)}:
            found = _DATA_ADDRESS.match(address)
            picture = found and Picture(found[1].lower(), address[found.end() :])
        case (
            {"mime_type": str(kind), "base64": str(data)}
            | {"mime_type": str(kind), "data": str(data)}
            | {"source": {"media_type": str(kind), "data": str(data)}}
        ):
            picture = Picture(kind.lower(), data)
        case _:
            picture = None
    return picture if picture and picture.type in _PICTURE_TYPES else None


def blocks(message: Message, *, as_markdown: bool) -> list[Block]:
    """The first blocks of a message. The raw view has whatever these leave out."""
    shown = list(islice(_blocks(message, as_markdown), MOST_BLOCKS + 1))
    if len(shown) > MOST_BLOCKS:
        shown[-1] = Block("text", _note("More blocks follow: see Raw."))
    return shown


def _blocks(message: Message, as_markdown: bool) -> Iterator[Block]:
    for place, block in enumerate(content_of(message)):
        kind = block.get("type") if isinstance(block, dict) else None
        if isinstance(block, Cut):
            yield Block("text", _note(block.reason.capitalize()))
        elif picture_of(block):
            yield Block("image", place=place)
        elif (words := text_of(block)) is None:
            if not (kind in _CALL_BLOCKS and message.tool_calls):
                label = kind if isinstance(kind, str) else "value"
                yield Block("other", _cut_short(excerpt(spell(block), 600)), label)
        elif kind in ("reasoning", "thinking"):
            html, rest = excerpt([("", words)], FIRST_STRETCH)
            yield Block("reasoning", html, place=place, rest=rest)
        elif as_markdown and 0 < len(words) <= 4 * FIRST_STRETCH:
            yield Block("markdown", text.markdown(words))
        elif words:
            shown = _laid_out(words) if message.role == "tool" else words
            html, rest = excerpt([("", shown)], FIRST_STRETCH)
            yield Block("text", html, place=place, rest=rest)
    for call in message.tool_calls:
        arguments = excerpt(spell(call.get("args", {}), None), FIRST_STRETCH)
        yield Block("call", _cut_short(arguments), str(call.get("name", "")))


def _laid_out(words: str) -> str:
    """JSON of more than a line is indented, if it then fits the card whole."""
    if _LINE < len(words) <= FIRST_STRETCH:
        with suppress(ValueError, RecursionError):
            if len(indented := msgspec.json.format(words)) <= FIRST_STRETCH:
                return indented
    return words


def _note(words: str) -> SafeString:
    return excerpt([("cut", words)], len(words)).html


def _cut_short(part: Excerpt) -> SafeString:
    return part.html + _note(" …") if part.rest else part.html
