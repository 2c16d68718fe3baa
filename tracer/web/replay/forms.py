"""What a person asks of a replay: in the editor, or with one button on another page."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast, get_args

from django.http import QueryDict
from msgspec.structs import replace

from tracer.analysis.compare.stacks import arguments_of
from tracer.analysis.history import History
from tracer.errors import InvalidError
from tracer.runner import queue, replays, stacks
from tracer.runner.orders import Mode, Options, Stack
from tracer.store import door, threads
from tracer.store.models import Thread
from tracer.web.stacks.editor import Editor, Recorded


@dataclass
class Wish:
    """A stack, and the options to replay a thread with."""

    thread: Thread
    stack: Stack
    options: Options

    @classmethod
    def of(cls, thread: Thread, asked: QueryDict) -> "Wish":
        """Start from the thread as it was, or from the replay `like`, and apply small edits."""
        model, options = thread, Options()
        if like := asked.get("like"):
            model = threads.get(like)
            if model.origin_id != thread.id:
                raise InvalidError("That is not a replay of this thread.")
            options = replace(queue.last_order(model).replay or options, confirmed=False)
        stack = stacks.current(model)
        order = _moved(stack, move, asked.get("by", "")) if (move := asked.get("move")) else []
        order += [name for each in asked.getlist("order") for name in each.split(",")]
        edit = stacks.Edit(
            asked.get("stack", ""), asked.getlist("without"), asked.getlist("add"), order
        )
        if edit != stacks.Edit("", [], [], []):
            stack = stacks.edited(stack, edit)
        mode = asked.get("mode", options.mode)
        options = replace(
            options,
            mode=_mode(mode),
            from_run=_run_number(asked.get("from_run", str(options.from_run))),
            reuse=(*options.reuse, *asked.getlist("reuse")),
            let_out=(*options.let_out, *asked.getlist("let_out")),
        )
        return cls(thread, stack, options)

    @cached_property
    def shown(self) -> door.Shown:
        return door.open_thread(self.thread)

    @property
    def recorded(self) -> Recorded:
        run = self.shown.recordings[-1]
        return {each.name: arguments_of(run, each.name) for each in run.agent.stack}

    @property
    def original_text(self) -> str:
        """The masked message of the first run to be replayed; empty if it has none."""
        runs = [run for run in self.shown.runs if run.number == self.options.from_run]
        message = History.of(self.shown.recording(runs[0]).input).last("human") if runs else None
        return message.text if message else ""

    @property
    def text(self) -> str:
        edited = self.options.text
        return self.original_text if edited is None else self.shown.text(edited)

    def editor(self) -> Editor:
        return Editor(replays.masked(self.stack, self.thread), self.recorded)

    def read(self, form: QueryDict) -> None:
        """Take the options from the editor's form."""
        self.options = options_from(form)
        typed = form.get(f"text.{self.options.from_run}")
        if typed is not None and _lines(typed) != _lines(self.original_text):
            self.options = replace(self.options, text=typed.replace("\r\n", "\n"))


def options_from(form: QueryDict) -> Options:
    mode = _mode(form.get("mode", "offline"))
    return Options(
        mode=mode,
        from_run=_run_number(form.get("from_run", "1")),
        tools=tuple(form.getlist("tools")) if mode == "live" else (),
        reuse=tuple(form.getlist("reuse")),
        let_out=tuple(form.getlist("let_out")) if mode != "live" else (),
        confirmed="confirmed" in form,
    )


def _lines(text: str) -> list[str]:
    """A browser rewrites the line ends of a text area."""
    return text.strip().splitlines()


def _mode(typed: str) -> Mode:
    for mode in get_args(Mode):
        if mode == typed.strip().lower():
            return cast(Mode, mode)
    raise InvalidError("The mode is offline, strict or live.")


def _run_number(typed: str) -> int:
    if not (typed.strip().isdecimal() and len(typed) < 9):
        raise InvalidError("`from_run` is the number of a run, from 1.")
    return int(typed)


def _moved(stack: Stack, name: str, by: str) -> list[str]:
    """The order that moves a middleware past its neighbour."""
    names, step = stack.names, {"-1": -1, "1": 1}.get(by.strip())
    if name not in names or step is None:
        raise InvalidError("Name a middleware of the stack to move, by -1 or 1.")
    place = names.index(name)
    if not 0 <= place + step < len(names):
        raise InvalidError(f"{name} is already {'first' if step < 0 else 'last'}.")
    neighbour = names[place + step]
    return [name, neighbour] if step < 0 else [neighbour, name]
