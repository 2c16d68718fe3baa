"""Recorded text as HTML: plain, Markdown, or the difference between two."""

import re
from collections.abc import Iterable
from html import escape

import nh3
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

from tracer.analysis.worddiff import Piece

DIFF_CONTEXT = 200
"""Characters kept on each side of a change."""
DIFF_PIECE = 4_000
DIFF_PIECES = 2_000

_MASK = re.compile(r"‹[\w .-]{1,60}›")
_GIST = 240
_MARKS = re.compile(r"(?m)^[ |:-]{3,}$|^#{1,6} |^```\w*|(?<!\S)\*\*(\w[^*\n]*)\*\*(?!\*)")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u202a-\u202e\ud800-\udfff]")

# Without the image rule, `![a](address)` is a link: nothing is fetched until someone follows it.
_markdown = MarkdownIt("js-default", {"breaks": True}).disable("image")
_sanitizer = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    # Masks are marked afterwards, so no attribute may hold free text. An address is %-encoded.
    attributes={"*": set(), "a": {"href"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    link_rel="noopener noreferrer nofollow",
)


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _with_masks(html: str) -> SafeString:
    return SafeString(_MASK.sub(r'<span class="mask">\g<0></span>', html))


def plain(text: str) -> SafeString:
    """Escaped text, with its masks marked and its control characters spelled out."""
    return _with_masks(escape(_printable(text)))


def markdown(text: str) -> SafeString:
    return _with_masks(_sanitizer.clean(_markdown.render(_printable(text))))


def gist(text: str) -> str:
    """The start of a reply for one line of a list, without Markdown's marks."""
    return " ".join(_MARKS.sub(r"\1", text[:_GIST]).split())


def difference(pieces: Iterable[Piece]) -> SafeString:
    """A word diff, with long unchanged stretches left out."""
    html = []
    for number, piece in enumerate(pieces):
        if number == DIFF_PIECES:
            html.append('<span class="cut"> … and more changes</span>')
            break
        tag = {"insert": "ins", "delete": "del"}.get(piece.op)
        inner = _ends(piece.text, DIFF_PIECE // 2 if tag else DIFF_CONTEXT)
        html.append(f"<{tag}>{inner}</{tag}>" if tag else inner)
    return SafeString("".join(html))


def _ends(text: str, kept: int) -> str:
    if len(text) <= 3 * kept:
        return plain(text)
    gap = f'<span class="cut"> … {len(text) - 2 * kept:,} characters … </span>'
    return f"{plain(text[:kept])}{gap}{plain(text[-kept:])}"
