"""The decisions that people made in a turn. One is reused only for the question it answered."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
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


class Resumes:
    def __init__(self, turn: Turn) -> None:
        self._left = list(pairwise(turn.recordings))
        self._last = turn.recordings[-1]

    def after_pause(self, waiting: list[Pause]) -> Resume | None:
        for place, (before, resumed) in enumerate(self._left):
            if before.status == "waiting" and (found := _answering(before, resumed, waiting)):
                del self._left[place]
                return found
        return None

    def after_error(self) -> Resume | None:
        """A program may run a broken thread again from its last checkpoint."""
        if not self._left or self._left[0][0].status == "waiting":
            return None
        fields: Mapping[str, Any] = self._left.pop(0)[1].input or {}
        return _resume(fields, revive(fields.get("resume")))

    def left_open(self, waiting: list[Pause]) -> bool:
        """Whether the original ended on these very questions."""
        asked = sorted(map(_question, approvals.asked(self._last)))
        return self._last.status == "waiting" and asked == sorted(map(_question, waiting))


def _answering(before: Recording, resumed: Recording, waiting: list[Pause]) -> Resume | None:
    fields: Mapping[str, Any] = resumed.input or {}
    asked, given = approvals.asked(before), revive(fields.get("resume"))
    if not asked or not waiting:
        return None if asked or waiting else _resume(fields, None)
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
    return _resume(fields, answers if by_id or len(waiting) > 1 else answers.popitem()[1])


def _resume(fields: Mapping[str, Any], value: Any) -> Resume:
    update, goto = prefixed(fields, "update") or None, revive(fields.get("goto", ()))
    empty = value is None and not update and not goto
    return Resume(None if empty else Command(resume=value, update=update, goto=goto))


def _question(pause: Pause) -> Identity:
    return identity_of(approvals.question(pause))
