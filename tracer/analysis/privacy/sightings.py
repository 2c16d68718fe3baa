"""Where each message and value of a run first appeared, where it was sent, and what is unseen."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from tracer.analysis.history import History
from tracer.analysis.privacy import walk
from tracer.analysis.privacy.redactions import hides
from tracer.analysis.privacy.rows import Event, Stop
from tracer.recording.contents import Snapshot
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.recording.values import Digest, Message

Sighting = tuple[Digest, Stop]
"""All the pieces of one field at one stop, which has the snapshot's name for the field."""


def appearances(run: Recording, number: int, seen: set[Digest]) -> Iterator[Sighting]:
    """Each field that is not yet `seen`, at its likeliest source. It is then added to them."""
    for digest, span in _sources(run).items():
        if (snapshot := run.contents.snapshot(digest)) is None:
            continue
        for name, field in snapshot.digests.items():
            # A traceback's paths are the developer's, not the conversation's.
            if field not in seen and name != "traceback":
                seen.add(field)
                id_, by = (span.start.span, span.start.name) if span else (None, "")
                yield field, Stop("appeared", number, id_, by, name)


def _sources(run: Recording) -> dict[Digest | None, Span | None]:
    """A run's snapshots in order of time, each with the first span that had it."""
    timed: list[tuple[int, Digest | None, Span]] = []
    for span in run.spans:
        timed.append((span.start.at, span.start.input, span))
        for attempt in span.attempts:
            timed.append((attempt.start.at, attempt.start.request, span))
        if end := span.end:
            error = end.error.detail if end.error else None
            for digest in (end.input_after, end.output, end.interrupts, error):
                if digest:
                    timed.append((end.at, digest, span))
    opening = (run.start.state, run.start.input, run.start.setting) if run.start else ()
    sources: dict[Digest | None, Span | None] = dict.fromkeys(opening)
    for _, source, span in sorted(timed, key=itemgetter(0)):
        sources.setdefault(source, span)
    if closing := run.end:
        sources.setdefault(closing.state)
        sources.setdefault(closing.error.detail if closing.error else None)
    return sources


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
            yield field, stop
        if span.end and span.end.streamed:
            for name, field in _fields(span.output, ("messages",)):
                yield field, Stop("stream", number, span.id, span.name, name)
    if _streams_updates(run):
        yield from _updates(run, number)
    if run.status == "completed":
        if answer := run.answer:
            yield answer.digest, Stop("answer", number, field="messages")
        for name, field in _fields(run.state_after, ("structured_response",)):
            yield field, Stop("answer", number, field=name)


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
                yield digest, Stop("stream", number, span.id, span.step.node, "messages")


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
