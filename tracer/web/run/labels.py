"""The symbol and chips beside a span's name, and the sentences about what became of it."""

from collections.abc import Iterator
from typing import NamedTuple

from tracer.analysis import changes, wording
from tracer.recording.events import Hidden
from tracer.recording.spans import Span


class Chip(NamedTuple):
    text: str
    tone: str = ""


class Remark(NamedTuple):
    text: str
    icon: str
    tone: str = ""


_SYMBOLS = {"model": "sparkles", "tool": "wrench"}
_SOURCES = {"live": Chip("live", "info"), "recorded": Chip("recorded")}
_STAND_IN = Chip("stand-in", "warn")
_ALARMING = ("jump ignored", "in place", "pause caught")
_REDIRECTING = ("jump to ", "short-circuit", "error caught")
_POLICIES = {
    "middleware": "the TracePolicy of {name}",
    "default": "the process-wide TracePolicy",
    "init": "an option of tracer.init",
}
_FATES = {
    "omitted": "was dropped by {policy}, and never left the agent’s process.",
    "transformed": "is shown as {policy} rewrote it.",
    "failed": "was not recorded, because {policy} raised an error.",
}


def symbol_of(span: Span) -> str:
    return _SYMBOLS.get(span.kind, "layers" if span.is_wrap else "workflow")


def chips_of(span: Span, effects: list[str], *, replay: bool) -> list[Chip]:
    chips = [Chip(text, _tone(text)) for text in effects]
    end = span.end
    if end and end.source and (replay or end.source != "live"):
        chips.append(_SOURCES.get(end.source, _STAND_IN))
    if end and not any(child.status == span.status for child in span.children):
        if span.status == "error":
            chips.append(Chip(wording.class_name(end.error.type) if end.error else "error", "bad"))
        elif span.status == "interrupted":
            chips.append(Chip("paused", "warn"))
    return chips


def _tone(chip: str) -> str:
    if chip in _ALARMING:
        return "bad"
    return "warn" if chip.startswith(_REDIRECTING) else "accent"


def remarks(span: Span) -> Iterator[Remark]:
    """What a span did to the run's course, apart from changing things."""
    asked = span.jump_requested or (span.end and span.end.goto)
    if taken := span.jump_taken:
        yield Remark(f"It jumped to {taken}, and the graph followed.", "corner-down-right", "warn")
    elif asked and span.step and span.is_node:
        yield Remark(f"It asked for a jump to {asked}, which the graph ignored.", "ban", "bad")
    if changes.short_circuited(span):
        callee = "model" if span.kind == "wrap_model_call" else "tool"
        text = f"It answered by itself, without passing the call on to the {callee}."
        yield Remark(text, "corner-down-right", "warn")
    if span.status == "interrupted":
        yield Remark("The run paused here, to ask a person.", "circle-pause", "warn")
    if span.end and span.end.source == "stand_in":
        text = (
            "This answer is a stand-in: it was recorded at this point, for a different request. "
            "A live call might answer otherwise."
        )
        yield Remark(text, "triangle-alert", "warn")
    if span.is_call and (caller := span.caller) and caller.start.scope == span.start.scope:
        yield Remark(f"{caller.name} made this call from its own code.", "info")


def policy_remarks(span: Span) -> Iterator[Remark]:
    for side, hidden in (("input", span.start.hidden), ("output", span.end and span.end.hidden)):
        if hidden:
            yield Remark(f"Its {side} {_fate(hidden, span.name)}", "lock")
    if span.start.hidden or (span.end and span.end.hidden):
        yield Remark("Messages that go on to a model or tool belong to that call’s record.", "info")


def _fate(hidden: Hidden, name: str) -> str:
    policy = _POLICIES[hidden.by].format(name=name)
    policy += f" ({hidden.processor})" if hidden.processor else ""
    return _FATES[hidden.how].format(policy=policy)
