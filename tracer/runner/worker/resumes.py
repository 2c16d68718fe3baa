"""The decisions that people made in a turn. One is reused only for the question it answered."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

from langgraph.types import Command

from tracer.analysis.compare.identity import Identity, identity_of
from tracer.errors import InvalidError
from tracer.recording.runs import Recording
from tracer.runner import approvals
from tracer.runner.approvals import Pause
from tracer.runner.turns import Turn
from tracer.runner.worker.reviving import prefixed, revive


@dataclass(frozen=True)
class Resume:
    input: Command[Any] | None
    original: Recording
    """The run that was given it, perhaps with another context than the run before."""


class Resumes:
    def __init__(self, turn: Turn, used: Iterable[int]) -> None:
        self._recordings = turn.recordings
        self.used = set(used)

    def after_pause(self, waiting: list[Pause]) -> Resume | None:
        for place, (before, resumed) in self._left():
            if before.status == "waiting" and (found := _answering(before, resumed, waiting)):
                self.used.add(place)
                return found
        return None

    def after_end(self, status: str) -> Resume | None:
        """A program may run a broken or finished thread again from one of its checkpoints."""
        for place, (before, resumed) in islice(self._left(), 1):
            alike = (before.status == "completed") == (status == "completed")
            if before.status != "waiting" and alike:
                self.used.add(place)
                return _resume(resumed, _decision(resumed))
        return None

    def left_open(self, waiting: list[Pause]) -> bool:
        """Whether the original ended on these very questions."""
        last = self._recordings[-1]
        asked = sorted(map(_question, approvals.asked(last)))
        return last.status == "waiting" and asked == sorted(map(_question, waiting))

    def _left(self) -> Iterator[tuple[int, tuple[Recording, Recording]]]:
        pairs = enumerate(pairwise(self._recordings))
        return ((place, pair) for place, pair in pairs if place not in self.used)


def _answering(before: Recording, resumed: Recording, waiting: list[Pause]) -> Resume | None:
    asked, given = approvals.asked(before), _decision(resumed)
    if not asked or not waiting:
        return None if asked or waiting else _resume(resumed, None)
    by_id = isinstance(given, dict) and any(pause["id"] in given for pause in asked)
    answers: dict[str, Any] = {}
    for old in (pause for pause in asked if not by_id or pause["id"] in given):
        same = (new for new in waiting if _question(new) == _question(old))
        if (new := next((each for each in same if each["id"] not in answers), None)) is None:
            return None
        answer = given[old["id"]] if by_id else given
        try:
            reworded = identity_of(new["value"]) != identity_of(old["value"])
            answers[new["id"]] = approvals.resume_value([new], answer) if reworded else answer
        except InvalidError:
            return None
    return _resume(resumed, answers if by_id or len(waiting) > 1 else answers.popitem()[1])


def _decision(resumed: Recording) -> Any:
    return revive(resumed.input.get("resume")) if resumed.input else None


def _resume(resumed: Recording, value: Any) -> Resume:
    fields: Mapping[str, Any] = resumed.input or {}
    update, goto = prefixed(fields, "update") or None, revive(fields.get("goto", ()))
    empty = value is None and not update and not goto
    return Resume(None if empty else Command(resume=value, update=update, goto=goto), resumed)


def _question(pause: Pause) -> Identity:
    return identity_of(approvals.question(pause))
