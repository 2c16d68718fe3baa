from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from tracer.errors import RefusalError
from tracer.runner import replays, saved_stacks
from tracer.runner.bulk import checks
from tracer.runner.orders import Stack
from tracer.store import threads
from tracer.web.access.guards import Request, needs
from tracer.web.compare.report import address
from tracer.web.replay.forms import Wish
from tracer.web.replay.matters import Matters
from tracer.web.stacks.editor import Editor
from tracer.web.stacks.pages import is_submitted, render_editor


@needs("run")
@require_http_methods(["GET", "POST"])
def replay(request: Request, thread_id: str) -> HttpResponse:
    """The editor. A post without its form is one button's wish, and starts unless it is live."""
    thread = threads.get(thread_id)
    from_editor = "editor" in request.POST
    # The editor can start from a later run where an early one cannot be replayed.
    if replays.why_not(thread, thread.length) and (reason := replays.why_not(thread)):
        context = {"thread": thread, "reason": reason}
        return render(request, "replay/refused.html", context, status=409 if request.POST else 200)
    wish = Wish.of(thread, request.GET if from_editor or not request.POST else request.POST)
    if request.method == "POST" and not from_editor and wish.options.mode != "live":
        return _start(request, wish, wish.stack)
    editor, refusal = wish.editor(), None
    if from_editor:
        editor.read(request.POST)
        wish.read(request.POST)
        if is_submitted(request) and (stack := editor.checked()):
            try:
                return _start(request, wish, _named(request, stack))
            except RefusalError as error:
                refusal = error
    return _editor_page(request, wish, editor, refusal)


@needs("read")
@require_http_methods(["GET", "POST"])
def matters(request: Request, thread_id: str) -> HttpResponse:
    if request.method == "POST":
        request.actor.require("run")
    thread = threads.get(thread_id)
    check = checks.last_of(thread)
    if request.method == "POST":
        if check is None or checks.progress(check).finished:
            checks.what_matters(thread, request.actor.name)
        return redirect("matters", thread.id)
    context = {
        "thread": thread,
        "matters": Matters(check) if check else None,
        "reason": "" if check else replays.why_not(thread),
    }
    return render(request, "replay/matters.html", context)


def _named(request: Request, stack: Stack) -> Stack:
    name = request.POST.get("save_as", "")
    return saved_stacks.save(name, stack, request.actor.name) if name.strip() else stack


def _start(request: Request, wish: Wish, stack: Stack) -> HttpResponse:
    started = replays.start(wish.thread, stack, wish.options, request.actor.name, base=wish.stack)
    return redirect(address(wish.thread.id, started.id))


def _editor_page(
    request: Request, wish: Wish, editor: Editor, refusal: RefusalError | None
) -> HttpResponse:
    obstacle = replays.why_not(wish.thread, wish.options.from_run)
    stack = editor.checked()
    is_live = wish.options.mode == "live" and not obstacle
    preview = replays.preview(wish.thread, stack, wish.options) if stack and is_live else None
    context = {"wish": wish, "preview": preview, "obstacle": obstacle}
    return render_editor(request, "replay/editor.html", editor, refusal, **context)
