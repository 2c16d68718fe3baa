"""Sorts a finished replay into one outcome, with its cause."""

from dataclasses import dataclass

from tracer.analysis.wording import listed
from tracer.runner.bulk.models import Outcome
from tracer.runner.comparing import Escape, Pairing
from tracer.store.models import Status

_STOPS: dict[str, Outcome] = {
    Status.CANCELLED: Outcome.CANCELLED,
    Status.ABANDONED: Outcome.FAILED,
    Status.BLOCKED: Outcome.BLOCKED,
    Status.DIVERGED: Outcome.DIVERGED,
}
_PLACES = {"model": "a model", "tool": "a tool", "answer": "the answer"}
_MOST_MASKS = 5


@dataclass(frozen=True)
class Judgement:
    outcome: Outcome
    middleware: str = ""
    message: str = ""
    same_answers: bool = False


def judge(pairing: Pairing) -> Judgement:
    comparison = pairing.comparison
    first = comparison.first_difference
    if comparison.identical:
        return Judgement(Outcome.UNCHANGED, same_answers=True)
    if first is None:
        return Judgement(Outcome.FAILED, "", "The replay's recording did not arrive whole.")
    last = pairing.b.runs[-1]
    is_new = last.status != pairing.a.runs[-1].status
    outcome = (_STOPS.get(last.status) if is_new else None) or Outcome.CHANGED
    middleware, message = first.middleware or "", first.message
    if last.status == Status.FAILED and not last.events:
        outcome, message = Outcome.FAILED, "The replay could not start. Open it to see why."
    elif outcome == Outcome.BLOCKED:
        middleware = last.stop_middleware or middleware
    elif escapes := pairing.new_escapes:
        outcome, message = Outcome.LEAKING, f"{leak_sentence(escapes)} {message}"
    return Judgement(outcome, middleware, message, all(run.same_answer for run in comparison.runs))


def leak_sentence(escapes: list[Escape]) -> str:
    masks = list(dict.fromkeys(each.mask for each in escapes))
    more = [f"{len(masks) - _MOST_MASKS:,} more"] if len(masks) > _MOST_MASKS else []
    places = listed(
        words for place, words in _PLACES.items() if place in {e.place for e in escapes}
    )
    verb = "reaches" if len(masks) == 1 else "reach"
    return f"{listed([*masks[:_MOST_MASKS], *more])} now {verb} {places} raw."
