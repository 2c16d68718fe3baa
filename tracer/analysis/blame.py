"""For each part of a request, the middleware that last changed it."""

from collections.abc import Sequence
from dataclasses import dataclass

from tracer.analysis.change import Change
from tracer.analysis.changes import changes_of
from tracer.analysis.history import History
from tracer.analysis.lineage import Entry, Lineage, Touch, looking_back
from tracer.analysis.nesting import in_loop, layers
from tracer.recording.runs import Recording
from tracer.recording.spans import Span


@dataclass(frozen=True, slots=True)
class Blame:
    messages: list[Entry]
    """Parallel to the messages of the span's input; `.last` names who last changed each."""
    removed: list[Entry]
    """Messages of the thread that a middleware kept from this span."""
    fields: dict[str, Touch]
    """Who last changed `model`, `system`, `tools`, `settings`, `args` and so on, if anyone did."""
    since: int
    """The index of the first run that was read. What happened before it is not signed."""


def blame(runs: Sequence[Recording], span: Span, latest: int | None = None) -> Blame:
    """`runs` is the thread up to and including the run that `span` is in.

    With `latest`, only so many of the input's last messages are sure to be traced to their start.
    """
    index, has_messages = len(runs) - 1, bool(History.of(span.input))
    earlier = runs[:index] if has_messages and span.start.scope == 0 else ()
    for lineage in looking_back(earlier, latest):
        lineage.follow(runs[index], index, span.start.scope, until=span.start.step)
        fields = _follow_inward(lineage, span)
        if latest and all(map(lineage.knows, lineage.current[-latest:])):
            break
    if not has_messages:
        return Blame([], [], fields, 0)
    removed = [entry for entry in lineage.entries if entry.removed] if in_loop(span) else []
    return Blame(lineage.current, removed, fields, lineage.first)


def _follow_inward(lineage: Lineage, span: Span) -> dict[str, Touch]:
    """Go through the hooks around a span, and return who last changed each field."""
    fields: dict[str, Touch] = {}
    for hook, attempt in layers(span):
        if hook.start.hidden is None:
            lineage.see(hook.input)
        if attempt:
            made = changes_of(hook, brief=True)
            passed = [each for each in made if each.direction == "in" and each.attempt == attempt]
        else:  # The hook made this call itself, so whatever is new in it is the hook's.
            sent = {"model", "system", "tools", "messages"} & set(span.input or ())
            passed, fields = [Change("in", name, "hidden") for name in sent], {}
        lineage.credit(hook, passed)
        for change in passed:
            if change.field != "messages":
                shown = None if change.op == "hidden" else change
                op = "edited" if shown is None else change.op
                fields[change.field] = Touch(hook.name, hook.kind, lineage.run, hook.id, op, shown)
    lineage.see(span.input)
    return fields
