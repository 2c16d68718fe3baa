"""Template tags and filters, loaded in every template. Give them masked values only."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import Any

from django import template
from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.safestring import SafeString

from tracer.analysis import worddiff
from tracer.analysis.change import as_text
from tracer.recording.values import Digest, Message
from tracer.store.door import RunRow
from tracer.web.rendering import code, formats, handles, messages, text
from tracer.web.rendering.formats import Look
from tracer.web.rendering.stamps import Stamps
from tracer.web.rendering.values import excerpt, spell

register = template.Library()

register.filter(formats.duration)
register.filter(formats.money)
register.filter(formats.after)
register.filter(formats.count)
register.filter(formats.words)
register.filter(text.markdown)
register.filter(text.gist)
register.filter(as_text)
register.simple_tag(handles.address, name="content_address")


@register.filter
def masked(words: object) -> SafeString:
    """Text with its masks marked."""
    return text.plain(str(words))


@register.filter
def inline(value: Any, length: int = 200) -> SafeString:
    """A value on one line, cut to a length."""
    html, rest = excerpt(spell(value, None), length)
    return format_html("{}{}", html, "…" if rest else "")


@register.filter
def tone(status: str) -> str:
    return formats.look(status).tone


@register.filter
def symbol(status: str) -> str:
    return formats.look(status).icon


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    sprite = static("vendor/lucide/icons.svg")
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name
    )


@register.simple_tag
def chip(label: str, tone: str = "") -> SafeString:
    return format_html('<span class="chip {}">{}</span>', tone, label)


@register.simple_tag
def status(name: str, label: str = "") -> SafeString:
    """A run's or span's status, as a symbol and words."""
    look = formats.look(name)
    html = '<span class="status {} {}">{}<span>{}</span></span>'
    return format_html(html, name, look.tone, icon(look.icon), masked(label or look.label))


@register.simple_tag
def outcome(row: RunRow) -> SafeString:
    """How a run ended, with the symbol of its outcome where that says more than its status."""
    run = row.run
    if run.status == "waiting" and run.number < run.thread.length:
        return status("resumed", "Paused, then resumed")
    return status(run.outcome if run.outcome in formats.STATUSES else run.status, row.outcome)


@register.simple_tag
def when(moment: datetime | None, exact: bool = False) -> str:
    """A time, which the browser rewrites in the reader's zone."""
    if not moment:
        return formats.NOTHING
    html = '<time class="nowrap" datetime="{}"{}>{}</time>'
    spelled = moment.strftime("%Y-%m-%d %H:%M %Z")
    return format_html(html, moment.isoformat(), " data-exact" if exact else "", spelled)


@register.simple_tag(takes_context=True)
def nav_link(context: template.Context, label: str, symbol: str, *paths: str) -> SafeString:
    """A link to the first path, which is current on all of them."""
    section = "/" + context["request"].path.split("/")[1]
    current = SafeString(' aria-current="page"' if section in paths else "")
    html = '<a class="nav" href="{0}" title="{1}" data-command="{1}"{2}>{3}<span>{1}</span></a>'
    return format_html(html, paths[0], label, current, icon(symbol))


@register.simple_tag
def diff_pieces(pieces: Iterable[worddiff.Piece]) -> SafeString:
    return format_html('<div class="diff">{}</div>', text.difference(pieces))


@register.simple_tag
def word_diff(before: str, after: str) -> SafeString:
    return diff_pieces(worddiff.diff(before, after))


@register.simple_tag
def python_code(source: str, first_line: int = 0, copy: bool = False) -> SafeString:
    html = (
        '<button class="button small square" type="button" data-copy aria-label="Copy">{}</button>'
    )
    button = format_html(html, icon("copy")) if copy else ""
    lines = code.python(source, first_line)
    return format_html('<div class="code"><pre tabindex="0">{}</pre>{}</div>', lines, button)


@register.inclusion_tag("parts/value.html")
def value(recorded: Any, run: str = "", digest: Digest = b"") -> dict[str, Any]:
    """Any recorded value. Given its run's id and its digest, a long one can be read on."""
    part = excerpt(spell(recorded), 2 * messages.FIRST_STRETCH)
    return {"part": part, "address": handles.address(run, digest)}


@register.inclusion_tag("parts/message.html", takes_context=True)
def message_card(
    context: template.Context,
    message: Message,
    run: str = "",
    note: str = "",
    tone: str = "",
    removed: bool = False,
) -> dict[str, Any]:
    """A message. Given its run's id, it has pictures, other views and the rest of long text."""
    stamps: Stamps | None = context.get("stamps")
    stamp = stamps and stamps.of_message(message, note, tone, bool(removed))
    if stamp and stamp.kept:
        return {"stamp": stamp}
    as_markdown = message.role == "ai"
    return {
        "stamp": stamp,
        "as_markdown": as_markdown,
        "message": message,
        "role": messages.ROLES.get(message.role) or Look("Message", "message-square"),
        "blocks": messages.blocks(message, as_markdown=as_markdown),
        "address": handles.address(run, message.digest),
        "note": note,
        "tone": tone,
        "removed": removed,
    }
