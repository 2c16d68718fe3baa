from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from tracer.errors import ConflictError, InvalidError, RefusalError
from tracer.runner import catalog, saved_stacks, stacks
from tracer.runner.catalog import spelled
from tracer.runner.orders import Stack
from tracer.web.access.guards import Request, needs
from tracer.web.stacks.editor import Editor
from tracer.web.stacks.pages import is_submitted, render_editor
from tracer.web.stacks.schemas import StackFile


@needs("read")
@require_http_methods(["GET", "POST"])
def index(request: Request) -> HttpResponse:
    """The saved stacks. A post imports a stack file."""
    refusal = None
    if request.method == "POST":
        request.actor.require("run")
        try:
            if "file" not in request.FILES:
                raise InvalidError("Choose a stack file.")
            file = StackFile.read(request.FILES.getlist("file")[0].read())
            return _saved(request, file.save(request.actor.name))
        except RefusalError as error:
            refusal = error
    context = {"saved": saved_stacks.latest(), "agents": catalog.agents(), "refusal": refusal}
    return render(request, "stacks/index.html", context, status=refusal.status if refusal else 200)


@needs("run")
@require_http_methods(["GET", "POST"])
def new(request: Request, agent: str) -> HttpResponse:
    return _edit(request, stacks.own(agent))


@needs("read")
@require_http_methods(["GET", "POST"])
def edit(request: Request, name: str) -> HttpResponse:
    if is_submitted(request):
        request.actor.require("run")
    return _edit(request, saved_stacks.get(name))


@needs("read")
@require_safe
def download(request: Request, name: str) -> HttpResponse:
    stack = saved_stacks.get(name)
    headers = {"Content-Disposition": content_disposition_header(True, f"{stack.name}.json")}
    file = StackFile.of(stack).model_dump_json(indent=2) + "\n"
    return HttpResponse(file, content_type="application/json", headers=headers)


@needs("run")
@require_POST
def delete(request: Request, name: str) -> HttpResponse:
    saved_stacks.delete(name)
    messages.success(request, "The stack is deleted.")
    return redirect("stacks")


def _edit(request: Request, base: Stack) -> HttpResponse:
    editor, refusal = Editor(base), None
    name = base.name or request.POST.get("name", "")
    if request.method == "POST":
        editor.read(request.POST)
    if is_submitted(request) and (stack := editor.checked()):
        try:
            if not base.name and spelled(name, [each.stack.name for each in saved_stacks.latest()]):
                problem = "A stack has this name. Choose another, or edit that one."
                raise ConflictError(problem, {"name": problem})
            return _saved(request, saved_stacks.save(name, stack, request.actor.name))
        except RefusalError as error:
            refusal = error
    versions = saved_stacks.versions(base.name) if base.name else []
    context = {"base": base, "name": name, "versions": versions}
    return render_editor(request, "stacks/edit.html", editor, refusal, **context)


def _saved(request: Request, stack: Stack) -> HttpResponse:
    messages.success(request, f"Saved as {stack.label}.")
    return redirect("stack", stack.name)
