"""Names what made two runs part: the earliest effect, of those that only one run had, that bears
on what differs."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from tracer.analysis.compare.differences import Parting
from tracer.analysis.compare.effects import FLOW, Effect, effects_of
from tracer.analysis.compare.steps import Course, Step
from tracer.recording.spans import Span

_DIRECT, _LIKELY, _REMOTE = range(3)


@dataclass(frozen=True, slots=True)
class Suspect:
    effect: Effect
    side: int
    """0 for the first run, 1 for the second."""
    place: int
    runs_back: int = 0
    mirrored: bool = False
    """The other run did something of the same kind there."""


@dataclass(frozen=True, slots=True)
class Cause:
    origin: Suspect
    through: Suspect | None = None
    """An unchanged middleware that acted differently because of `origin`."""


def cause_of(
    parting: Parting,
    courses: tuple[Course, Course],
    earlier: Iterable[tuple[Course, Course]] | None,
    edited: Collection[str],
) -> Cause | None:
    """`edited` names the stack's changes, and `earlier` has the runs before these, latest first.

    Where no earlier runs were compared, the history that a run found is part of what it was given.
    """
    histories = [
        [effect for effect in effects_of(course) if effect.calls_before <= calls]
        for course, calls in zip(courses, parting.calls_before, strict=True)
    ]
    if earlier is None:
        for effects, course in zip(histories, courses, strict=True):
            found = course.identities.messages(course.recording.state_before)
            effects.insert(1, Effect(None, "given", "history", frozenset([b"", *found])))
    suspects = [each for each in _one_sided(histories) if _in_reach(each, parting)]
    ranked = sorted(suspects, key=lambda each: _rank(each, parting, edited))
    best = ranked[0] if ranked else None
    if parting.messages and not (best and _bearing(best.effect, parting) == _DIRECT):
        best = _from_history(parting, earlier or (), edited) or best
    if best is None or _bearing(best.effect, parting) == _REMOTE:
        # State that no hook acted on changes no request, so it is no cause by itself.
        return _reordered(histories, parting, edited)
    if best.effect.middleware is None or best.effect.middleware in edited:
        return Cause(best)
    upstream = [each for each in ranked if _may_have_steered(each, best, edited)]
    return Cause(upstream[0], through=best) if upstream else Cause(best)


def _one_sided(histories: list[list[Effect]], runs_back: int = 0) -> Iterator[Suspect]:
    for side, effects in enumerate(histories):
        left = Counter(histories[1 - side])
        kinds = Counter((each.middleware, each.verb, each.what) for each in histories[1 - side])
        for place, effect in enumerate(effects):
            kind = (effect.middleware, effect.verb, effect.what)
            left[effect] -= 1
            kinds[kind] -= 1
            # What a policy hid cannot be matched, so it stays under suspicion.
            hidden = not effect.traces and effect.verb not in FLOW
            if left[effect] < 0 or hidden:
                yield Suspect(effect, side, place, runs_back, mirrored=kinds[kind] >= 0)


def _in_reach(suspect: Suspect, parting: Parting) -> bool:
    """An answer counts where both runs asked. A request counts only for the calls inside it."""
    if suspect.effect.verb == "answered":
        return suspect.mirrored
    if suspect.effect.verb != "passed":
        return True
    around = _ancestors((parting.a, parting.b)[suspect.side])
    return any(span is suspect.effect.span for span in around)


def _ancestors(step: Step | None) -> Iterator[Span]:
    span = step.span.parent if step else None
    while span:
        yield span
        span = span.parent


def _bearing(effect: Effect, parting: Parting) -> int:
    if effect.verb in FLOW:
        return _LIKELY if parting.kind == "sent" else _DIRECT
    if effect.traces & parting.messages:
        return _DIRECT
    if effect.what in parting.fields:
        return _DIRECT if effect.what != "messages" and effect.traces else _LIKELY
    is_model_request = parting.kind == "sent" and parting.a and parting.a.span.kind == "model"
    return _LIKELY if effect.what == "messages" and not is_model_request else _REMOTE


def _rank(suspect: Suspect, parting: Parting, edited: Collection[str]) -> tuple[int, ...]:
    effect = suspect.effect
    is_edited = effect.middleware in edited
    doubtful = not effect.traces and suspect.mirrored and not is_edited
    is_input = effect.middleware is None
    turn = 0 if is_input else 1 if is_edited else 2
    return _bearing(effect, parting), doubtful, effect.calls_before, turn, suspect.place


def _from_history(
    parting: Parting, earlier: Iterable[tuple[Course, Course]], edited: Collection[str]
) -> Suspect | None:
    """A hook may have rewritten the history after an earlier run's last call."""
    for runs_back, courses in enumerate(earlier, 1):
        for suspect in _one_sided([effects_of(course) for course in courses], runs_back):
            effect = suspect.effect
            hidden_edit = effect.what == "messages" and not effect.traces
            if effect.verb != "passed" and (
                effect.traces & parting.messages or (hidden_edit and effect.middleware in edited)
            ):
                return suspect
    return None


def _reordered(
    histories: list[list[Effect]], parting: Parting, edited: Collection[str]
) -> Cause | None:
    """Both runs had the same effects, which leaves their order."""
    first, second = (
        [each for each in effects if _bearing(each, parting) != _REMOTE] for effects in histories
    )
    for place, pair in enumerate(zip(first, second, strict=False)):
        for side, effect in enumerate(pair):
            if pair[0] != pair[1] and effect.middleware in edited:
                return Cause(Suspect(effect, side, place, mirrored=True))
    return None


def _may_have_steered(suspect: Suspect, later: Suspect, edited: Collection[str]) -> bool:
    effect = suspect.effect
    if effect.calls_before > later.effect.calls_before or later.runs_back:
        return False
    if effect.middleware is not None and effect.middleware not in edited:
        return False
    span = later.effect.span
    code = span.agent.middleware(span.name) if span else None
    is_read = code is not None and any(effect.what in hook.source for hook in code.hooks.values())
    return is_read or effect.what in ("messages", "history") or effect.verb in FLOW
