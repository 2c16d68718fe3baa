"""What a page loads on demand: another view of a message, more of a long value, a picture."""

from base64 import b64decode
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from tracer.errors import NotFoundError
from tracer.recording.values import Message
from tracer.store import door, runs
from tracer.web.access.guards import Request, needs
from tracer.web.numbers import number
from tracer.web.rendering import handles, messages
from tracer.web.rendering.values import Token, excerpt, spell

STRETCH = 100_000
"""Characters that each press of "Show more" adds."""


@require_safe
@needs("read")
def content(request: Request, run_id: str, handle: str) -> HttpResponse:
    value, view = _value(run_id, handle), request.GET.get("view")
    context: dict[str, Any] = {"address": request.path}
    if isinstance(value, Message) and view in ("text", "markdown"):
        blocks = messages.blocks(value, as_markdown=view == "markdown")
        return render(request, "parts/blocks.html", context | {"blocks": blocks})
    place, start = number(request.GET, "block"), number(request.GET, "start") or 0
    words: list[Token] = (
        [] if place is None else [("", messages.text_of(_block(value, place)) or "")]
    )
    context |= {"part": excerpt(words or spell(value), STRETCH, start), "place": place}
    return render(request, "parts/value.html" if view == "raw" else "parts/stretch.html", context)


@require_safe
@needs("read")
def picture(request: Request, run_id: str, handle: str, place: int) -> HttpResponse:
    if (found := messages.picture_of(_block(_value(run_id, handle), place))) is None:
        raise NotFoundError("This block of the message is not a picture.")
    try:
        return HttpResponse(b64decode(found.base64), content_type=found.type)
    except ValueError:
        raise NotFoundError("The recorded picture is not valid Base64.") from None


def _value(run_id: str, handle: str) -> Any:
    run = runs.get(run_id)
    digest = handles.digest_of(run.id, handle)
    return door.open_thread(run.thread).recording(run).contents.value(digest)


def _block(value: Any, place: int) -> Any:
    blocks = messages.content_of(value) if isinstance(value, Message) else []
    return blocks[place] if place < len(blocks) else None
