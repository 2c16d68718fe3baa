"""A thread as a replay sees it: turns, each a run and the runs that resumed it."""

from collections.abc import Sequence
from dataclasses import dataclass

from tracer.recording.contents import Snapshot
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.recording.values import MISSING, UNREADABLE, WITHHELD, leaves
from tracer.store.models import Run
from tracer.store.raw import Reader


class ReplayStopped(BaseException):
    """Not an `Exception`, which retry middleware would catch and turn into an answer."""


_STOPS = (ReplayStopped.__name__, "KeyboardInterrupt", "CancelledError", "GeneratorExit")


@dataclass(frozen=True)
class Turn:
    runs: list[Run]
    recordings: list[Recording]


def turns_of(reader: Reader, from_run: int, last_run: int | None = None) -> list[Turn]:
    """The turns from the one that holds a run: a pause cannot be rebuilt without its start."""
    runs = [run for run in reader.runs if last_run is None or run.number <= last_run]
    recordings = reader.recordings[: len(runs)]
    first = next((place for place, run in enumerate(runs) if run.number >= from_run), len(runs))
    while 0 < first < len(runs) and _resumes(recordings[first]):
        first -= 1
    turns: list[Turn] = []
    for run, recording in zip(runs[first:], recordings[first:], strict=True):
        if not (turns and _resumes(recording)):
            turns.append(Turn([], []))
        turns[-1].runs.append(run)
        turns[-1].recordings.append(recording)
    return turns


def answered(span: Span) -> bool:
    """Whether a span came to its own end, and was not cancelled or stopped from outside."""
    return span.end is not None and _error_name(span) not in _STOPS


def given_up(span: Span, recording: Recording) -> bool:
    """Whether the run itself cancelled a call: it timed out, lost a race, or its sibling failed."""
    ended_by_itself = recording.status not in ("running", "cancelled")
    return ended_by_itself and _error_name(span) == "CancelledError"


def missed(span: Span) -> bool:
    """Whether this is a call that a replay had no answer for."""
    return span.is_call and _error_name(span) == ReplayStopped.__name__


def obstacle(turns: Sequence[Turn]) -> str:
    """Why these turns cannot be replayed; empty if they can."""
    begun = [turn for turn in turns if turn.recordings[0].start]
    if not begun:
        return "Nothing was recorded of its runs."
    for turn in turns:
        for run, recording in zip(turn.runs, turn.recordings, strict=True):
            if reason := _run_obstacle(run, recording):
                return f"Run {run.number} {reason}"
    number, first = begun[0].runs[0].number, begun[0].recordings[0]
    if _resumes(first):
        return f"Run {number} resumes a pause whose start was not recorded."
    if gap := gap_in(first.state_before):
        return f"Run {number} starts from a state whose {gap}."
    return ""


def _error_name(span: Span) -> str:
    return span.end.error.type.rpartition(".")[2] if span.end and span.end.error else ""


def _resumes(recording: Recording) -> bool:
    return recording.start is not None and recording.start.resumed


def _run_obstacle(run: Run, recording: Recording) -> str:
    if run.active:
        return f"is still {run.status}. Wait for it to end."
    if recording.start is None:
        return "lacks the start of its recording." if run.events else ""
    if recording.start.unreplayable:
        return f"cannot be played again: {recording.start.unreplayable.rstrip('.')}."
    if recording.input is None and not recording.start.resumed:
        return "was recorded without its input."
    if gap := gap_in(recording.input):
        return f"has an input whose {gap}."
    if any(
        span.is_call and (span.start.hidden or not span.start.input) for span in recording.spans
    ):
        return "was recorded without what its models and tools were sent."
    return ""


def gap_in(snapshot: Snapshot | None) -> str:
    """What a snapshot lacks that a replay would need; empty if nothing."""
    for name, value in (snapshot or {}).items():
        for leaf in leaves(value):
            if leaf in (WITHHELD, MISSING, UNREADABLE):
                return f'"{name}" is not in the recording ({leaf.reason})'
    return ""
