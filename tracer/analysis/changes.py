"""What a span changed: in the state after the reducers, and on the way in and out of a wrap hook.

Where a policy hid a payload, only the recorded facts are used: nothing is rebuilt from neighbours.
"""

from collections import Counter
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from tracer.analysis import wording
from tracer.analysis.change import Change, Direction, Op, field_name, name_of
from tracer.analysis.history import History, edits, gist
from tracer.recording.contents import Snapshot
from tracer.recording.spans import Attempt, Span

_WRITES = ("update.", "write.")


def between(
    before: Snapshot | None,
    after: Snapshot | None,
    direction: Direction = "state",
    attempt: int = 0,
    fields: Collection[str] | None = None,
    *,
    brief: bool = False,
) -> list[Change]:
    """How two snapshots differ, in all their fields or in those given.

    `brief` leaves unread what grows with the thread: the values of state keys, and the messages
    that a request leaves out, which are only counted.
    """
    old = before.digests if before is not None else {}
    new = after.digests if after is not None else {}
    found = []
    for field in old | new if fields is None else fields:
        if old.get(field) == new.get(field):
            continue
        if field == "messages":
            olds, news = History.of(before), History.of(after)
            moves = edits(olds, news)
            if (
                brief
                and direction == "in"
                and (gone := sum(move.op == "removed" for move in moves))
            ):
                counts = len(olds), len(olds) - gone
                found.append(Change(direction, field, "hidden", attempt=attempt, places=counts))
                moves = moves[gone:]
            for edit, source, place in moves:
                was = None if source is None else olds[source]
                now = None if place is None else news[place]
                found.append(Change(direction, field, edit, was, now, attempt, (source, place)))
        else:
            op: Op = "added" if field not in old else "edited" if field in new else "removed"
            sides = (None, None) if brief and direction == "state" else (before, after)
            was, now = (side.get(field) if side else None for side in sides)
            found.append(Change(direction, field, op, was, now, attempt))
    return found


def changes_of(span: Span, *, brief: bool = False) -> list[Change]:
    """Everything that the span changed, in the order that it happened. `between` has `brief`."""
    if span.is_node:
        found = list(_of_node(span, brief))
    elif span.is_wrap:
        found = [change for attempt in span.attempts for change in _inward(span, attempt, brief)]
        found += _outward(span, brief)
    else:
        return list(_writes(span, None, brief)) if span.kind == "tool" else []
    return _with_mutations(span, found) if span.end and span.end.mutated else found


def changed(span: Span) -> bool:
    """Whether the span changed anything but a middleware's notes to itself."""
    return any(not change.is_bookkeeping for change in changes_of(span, brief=True))


def short_circuited(span: Span) -> bool:
    """Whether a wrap hook answered by itself, without calling its handler."""
    return span.is_wrap and span.status == "ok" and not span.attempts


def chips(span: Span) -> list[str]:
    """A few words for each effect of the span, such as `−2 messages` or `jump ignored`."""
    found = [change for change in changes_of(span, brief=True) if not change.is_bookkeeping]
    labels = ["short-circuit"] if short_circuited(span) else []
    if len(span.attempts) > 1:
        labels.append(wording.count(len(span.attempts), "attempt"))
    if caught := _caught(span):
        labels.append(caught)
    labels += [_chip(change) for change in found if not change.is_message]
    moves = Counter((c.direction, c.attempt, c.op) for c in found if c.is_message)
    for (direction, _, op), number in moves.items():
        if direction != "out" or not (caught or short_circuited(span)):
            labels.append(_message_chip(span, direction, op, number))
    if any(change.in_place for change in found):
        labels.append("in place")
    if span.jump_taken:
        labels.append(f"jump to {span.jump_taken}")
    elif span.step and span.end and (span.end.jump or span.end.goto):
        labels.append("jump ignored")
    return list(dict.fromkeys(labels))


def distinct(fields: Collection[str]) -> list[str]:
    """A request's messages are the state's own objects, so one edit in place shows in both."""
    return [field for field in fields if field != "state.messages" or "messages" not in fields]


def _hides_input(span: Span) -> bool:
    return span.start.hidden is not None or span.start.input is None


def _hides_output(span: Span) -> bool:
    return span.end is None or span.end.hidden is not None


def _of_node(span: Span, brief: bool) -> Iterator[Change]:
    step = span.step
    if step is None or not step.changed:
        return
    before, after = span.contents.snapshot(step.before), span.state_after
    if before is not None and after is not None:
        yield from between(before, after, fields=step.changed, brief=brief)
        return
    update = None if _hides_output(span) else span.output
    for field in step.changed:
        if field == "messages":
            yield Change("state", field, "hidden", places=step.messages)
        elif update is not None and field in update:
            yield Change("state", field, "edited", after=update[field])
        else:
            yield Change("state", field, "hidden")


def _inward(span: Span, attempt: Attempt, brief: bool) -> Iterator[Change]:
    passed = attempt.start
    fields = distinct(passed.changed)
    if not fields:
        return
    if not _hides_input(span) and attempt.request is not None:
        yield from between(span.input, attempt.request, "in", passed.attempt, fields, brief=brief)
        return
    for field in fields:
        if field == "model" and span.start.model != passed.model:
            names = {"name": span.start.model}, {"name": passed.model}
            yield Change("in", field, "edited", *names, passed.attempt)
        else:
            counts = (span.start.messages, passed.messages) if field == "messages" else (None, None)
            yield Change("in", field, "hidden", attempt=passed.attempt, places=counts)


def _outward(span: Span, brief: bool) -> Iterator[Change]:
    end = span.end
    if end is None or end.status != "ok" or (span.attempts and not (end.changed or _caught(span))):
        return
    last = span.attempts[-1] if span.attempts else None
    number = last.start.attempt if last else 0
    given, output = last.response if last else None, span.output
    if _hides_output(span) or output is None or (last and given is None and not _caught(span)):
        for field in end.changed or ("messages",):
            key = field.partition(".")[2]
            yield Change("state" if key else "out", key or field, "hidden", attempt=number)
    elif not any(each.end and each.end.response == end.output for each in span.attempts):
        fields = (given.digests if given else {}) | output.digests
        own = [name for name in fields if not name.startswith(_WRITES)]
        yield from between(given, output, "out", number, own)
        yield from _writes(span, given, brief)


def _writes(span: Span, given: Snapshot | None, brief: bool) -> Iterator[Change]:
    """The state keys that a wrap hook or tool wrote itself, with their values after the step."""
    output = span.output
    for field, digest in output.digests.items() if output else ():
        if not field.startswith(_WRITES) or (given and given.digests.get(field) == digest):
            continue
        key = field.partition(".")[2]
        after = span.state_after
        if span.step is None or after is None:
            if key == "messages":
                yield Change("state", key, "hidden")
            else:
                yield Change("state", key, "edited", after=span.contents.value(digest))
            continue
        found = between(span.contents.snapshot(span.step.before), after, fields=[key], brief=brief)
        if key == "messages":  # The step also holds the reply or the tools' results.
            written = {gist(message) for message in History.of(output, field)}
            found = [each for each in found if each.op != "added" or gist(each.after) in written]
        yield from found


def _with_mutations(span: Span, found: list[Change]) -> list[Change]:
    """Mark what was changed in place, and add such changes as nothing else shows."""
    mutated = distinct(span.end.mutated if span.end else ())
    direction: Direction = "state" if span.is_node else "in"
    shown = {change.field for change in found if change.direction == direction}
    rest = [field for field in mutated if field not in shown]
    if _hides_input(span) or span.input_after is None:
        found = found + [Change(direction, field, "hidden") for field in rest]
    else:
        found = found + between(span.input, span.input_after, direction, fields=rest)
    return [
        replace(each, in_place=each.direction == direction and each.field in mutated)
        for each in found
    ]


def _caught(span: Span) -> str:
    """Says so where a wrap hook answered although its handler's last call raised."""
    back = span.attempts[-1].end if span.attempts and span.status == "ok" else None
    if back is None or back.status == "ok":
        return ""
    return "pause caught" if back.status == "interrupted" else "error caught"


def _message_chip(span: Span, direction: Direction, op: Op, number: int) -> str:
    if direction == "out" and op == "edited":
        return "reply edited" if span.kind == "wrap_model_call" else "result edited"
    messages = wording.count(number, "message")
    return {"added": f"+{messages}", "removed": f"−{messages}"}.get(op, f"{messages} {op}")


def _chip(change: Change) -> str:
    old, new = change.places
    if old is not None and new is not None and old != new:
        return ("+" if new > old else "−") + wording.count(abs(new - old), "message")
    if change.direction == "in" and change.op != "hidden":
        if change.field == "model" and name_of(change.before) != name_of(change.after):
            return f"model → {name_of(change.after)}"
        if change.field == "tools":
            signed = zip("−+", change.tool_names, strict=True)
            parts = [sign + wording.count(len(names), "tool") for sign, names in signed if names]
            return ", ".join(parts) or "tools"
    return field_name(change.field, change.direction).removeprefix("state key ")
