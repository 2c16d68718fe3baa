"""Reads the trials of "What matters here?" as an answer."""

from functools import cached_property

from tracer.analysis.wording import listed
from tracer.runner.bulk import checks
from tracer.runner.bulk.models import Check, Outcome, Trial

_DIFFERENT = (Outcome.LEAKING, Outcome.BLOCKED, Outcome.DIVERGED, Outcome.CHANGED)


class Matters:
    def __init__(self, check: Check) -> None:
        self.check = check
        self.progress = checks.progress(check)
        self._trials = list(checks.trials(check))

    @cached_property
    def control(self) -> Trial | None:
        """The unchanged replay, if even that differs: then so do the rest, for the same reason."""
        unchanged = (each for each in self._trials if not each.label)
        return next((each for each in unchanged if each.outcome in _DIFFERENT), None)

    @property
    def removals(self) -> list[Trial]:
        return [each for each in self._trials if each.without]

    @property
    def swaps(self) -> list[Trial]:
        return [each for each in self._trials if each.order]

    @property
    def tables(self) -> list[tuple[str, list[tuple[Trial, str]]]]:
        groups = {"Without each middleware": self.removals, "In another order": self.swaps}
        return [
            (title, [(trial, trial.label) for trial in trials])
            for title, trials in groups.items()
            if trials
        ]

    @property
    def answer(self) -> str:
        if not self.removals:
            return "This thread has no middleware."
        if self.control:
            return "This thread does not replay identically, so the results below are not certain."
        names = [each.without[0] for each in self.removals if each.outcome in _DIFFERENT]
        pairs = [
            " and ".join(each.order[::-1]) for each in self.swaps if each.outcome in _DIFFERENT
        ]
        sentences = [f"{listed(names)} matter{'s' * (len(names) == 1)} here."] if names else []
        sentences += [f"The order of {pair} matters." for pair in pairs]
        if any(each.outcome not in (*_DIFFERENT, Outcome.UNCHANGED) for each in self._trials):
            sentences.append("Some replays did not finish.")
        return " ".join(sentences) or "No single removal or swap changes anything here."
