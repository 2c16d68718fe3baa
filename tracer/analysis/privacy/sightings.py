"""Where each message and value of a run first appeared, where it was sent, and what is unseen."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tracer.analysis.history import History
from tracer.analysis.privacy import walk
from tracer.analysis.privacy.redactions import hides
from tracer.analysis.privacy.rows import Event, Stop
from tracer.recording.contents import Snapshot
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.recording.values import Digest, Message


class Sighting(NamedTuple):
    """All the pieces of one field at one stop, which has the snapshot's name for the field."""

    field: Digest
    stop: Stop


def appearances(run: Recording) -> Iterator[tuple[Digest, str, Span | None]]:
    """Every field of a run with its name and span, the likeliest source of each first."""
    start, end = run.start, run.end
    opening = (start.state, start.input, start.setting) if start else ()
    found: list[tuple[Digest | None, Span | None]] = [(digest, None) for digest in opening]
    timed = []
    for span in run.spans:
        timed.append((span.start.at, span.start.input, span))
        timed += ((each.start.at, each.start.request, span) for each in span.attempts)
        if ending := span.end:
            detail = ending.error.detail if ending.error else None
            parts = (ending.input_after, ending.output, ending.interrupts, detail)
            timed += ((ending.at, digest, span) for digest in parts if digest)
    found += (each[1:] for each in sorted(timed, key=lambda each: each[0]))
    found += [(end.state, None), (end.error.detail if end.error else None, None)] if end else []
    firsts: dict[Digest | None, Span | None] = {}
    for digest, source in found:
        firsts.setdefault(digest, source)
    for digest, source in firsts.items():
        if snapshot := run.contents.snapshot(digest):
            for name, field in snapshot.digests.items():
                if name != "traceback":  # Its paths are the developer's, not the conversation's.
                    yield field, name, source


def arrivals(run: Recording, number: int) -> Iterator[Sighting]:
    """What left the agent: for a model, a tool, the caller's stream, or as the answer."""
    for span in run.spans:
        if not span.is_call:
            continue
        caller, hook = (span.caller.name, span.caller.kind) if span.caller else ("", "")
        event: Event = "model" if span.kind == "model" else "tool"
        names = ("system", "messages", "request") if span.kind == "model" else ("args",)
        for name, field in _fields(span.input, names):
            stop = Stop(event, number, span.id, span.name, name, caller=caller, hook=hook)
            yield Sighting(field, stop)
        if span.end and span.end.streamed:
            for name, field in _fields(span.output, ("messages",)):
                yield Sighting(field, Stop("stream", number, span.id, span.name, name))
    if _streams_updates(run):
        yield from _updates(run, number)
    if run.status == "completed":
        if answer := run.answer:
            yield Sighting(answer.digest, Stop("answer", number, field="messages"))
        for name, field in _fields(run.state_after, ("structured_response",)):
            yield Sighting(field, Stop("answer", number, field=name))


def _streams_updates(run: Recording) -> bool:
    """`invoke` streams "values" and "updates" too, but its caller reads only the last state."""
    modes = run.start.stream_modes if run.start else ()
    return "updates" in modes and "values" not in modes


def _updates(run: Recording, number: int) -> Iterator[Sighting]:
    """The replies and tool results that each step wrote, before a later step could redact them."""
    for span in run.roots:
        if span.step and not span.is_node:
            given = History.of(run.contents.snapshot(span.step.before)).digests
            for digest in History.of(span.state_after).digests[len(given) :]:
                yield Sighting(digest, Stop("stream", number, span.id, span.step.node, "messages"))


def _fields(snapshot: Snapshot | None, names: tuple[str, ...]) -> list[tuple[str, Digest]]:
    digests = snapshot.digests if snapshot else {}
    return [(name, digests[name]) for name in names if name in digests]


def texts_at(stop: Stop, value: Any) -> list[str]:
    """A model is not sent a message's metadata, and the caller does not read its tool calls."""
    if not isinstance(value, Message) or stop.event == "appeared":
        return walk.texts(value)
    if stop.event == "answer":
        return walk.texts(value.content)
    return walk.texts([value.content, [call.get("args") for call in value.tool_calls], value.name])


def blind_spots(run: Recording) -> Iterator[str]:
    """Why a raw value could have got out of a run without the recording showing it."""
    for span in run.spans:
        if span.is_call and (span.start.hidden or span.input is None):
            cause = "A policy hides" if hides(span) else "The recording lacks"
            yield f"{cause} what the {span.kind} {span.name} was sent."
    steps = (step for step in run.steps if step.node in ("model", "tools"))
    if _streams_updates(run) and any(step.after is None for step in steps):
        yield "A policy hides what was streamed to the caller."
    if run.status == "completed" and not History.of(run.state_after):
        yield "The answer was not recorded."
    if run.unplaced or (run.end and run.end.dropped):
        yield "Some spans were not recorded."
