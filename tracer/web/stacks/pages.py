"""What every page that holds an editor has in common."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from tracer.errors import RefusalError
from tracer.runner import saved_stacks, stacks
from tracer.web.access.guards import Request
from tracer.web.agents import diagram
from tracer.web.stacks.editor import Editor


def is_submitted(request: Request) -> bool:
    """An editor also posts its form at each change, through htmx, only to be drawn again."""
    return request.method == "POST" and "HX-Request" not in request.headers


def render_editor(
    request: Request,
    template: str,
    editor: Editor,
    refusal: RefusalError | None = None,
    **context: Any,
) -> HttpResponse:
    stack = editor.checked()
    context |= {
        "editor": editor,
        "diagram": diagram.svg(editor.code),
        "python": stacks.as_python(stack) if stack else "",
        "saved": [
            each.stack for each in saved_stacks.latest() if each.stack.agent == editor.agent.name
        ],
        "refusal": refusal,
    }
    status = 200 if not is_submitted(request) else refusal.status if refusal else 422
    return render(request, template, context, status=status)
