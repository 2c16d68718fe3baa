"""Sums over runs. They add and subtract, so an hour's can be kept and any range made of them."""

import math
from collections.abc import Callable
from typing import Self, TypeVar

from msgspec import Struct, field

from tracer.store.reports import Report

K = TypeVar("K")
_BUCKETS_A_DOUBLING = 8
"""A percentile is within 4.5% of the true one."""


class HookTotals(Struct, array_like=True):
    calls: int = 0
    changed: int = 0
    errors: int = 0
    jumps: int = 0
    own_us: int = 0
    histogram: dict[int, int] = field(default_factory=dict)

    def add(self, other: Self, sign: int = 1) -> None:
        self.calls += sign * other.calls
        self.changed += sign * other.changed
        self.errors += sign * other.errors
        self.jumps += sign * other.jumps
        self.own_us += sign * other.own_us
        _add_counts(self.histogram, other.histogram, sign)

    def percentile(self, share: float) -> int | None:
        """The own time, in microseconds, that `share` (such as 0.95) of the calls are within."""
        count = sum(self.histogram.values())
        left = share * count
        for bucket in sorted(self.histogram):
            left -= self.histogram[bucket]
            if left <= 0:
                # The middle of a bucket may be more than all the calls took together.
                middle = round(math.exp2(bucket / _BUCKETS_A_DOUBLING))
                return self.own_us if count == 1 else min(middle, self.own_us)
        return None


class ModelTotals(Struct, array_like=True):
    calls: int = 0
    errors: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    unpriced: int = 0
    """Answered calls that `cost` leaves out."""

    def add(self, other: Self, sign: int = 1) -> None:
        self.calls += sign * other.calls
        self.errors += sign * other.errors
        self.input_tokens += sign * other.input_tokens
        self.output_tokens += sign * other.output_tokens
        self.cost += sign * other.cost
        self.unpriced += sign * other.unpriced


Part = TypeVar("Part", HookTotals, ModelTotals)


class Totals(Struct, array_like=True):
    runs: int = 0
    hooks: dict[tuple[str, str], HookTotals] = field(default_factory=dict)
    """By middleware and hook."""
    models: dict[str, ModelTotals] = field(default_factory=dict)
    findings: dict[tuple[str, str], int] = field(default_factory=dict)
    """Runs that have a finding, by middleware and code. An empty name stands for any."""

    @classmethod
    def of(cls, report: Report) -> Self:
        totals = cls(runs=1)
        for use in report.summary.hooks:
            histogram: dict[int, int] = {}
            for time in use.own_us:
                bucket = round(math.log2(max(1, time)) * _BUCKETS_A_DOUBLING)
                histogram[bucket] = histogram.get(bucket, 0) + 1
            counts = use.calls, use.changed, use.errors, use.jumps, sum(use.own_us)
            totals.hooks[use.middleware, use.hook] = HookTotals(*counts, histogram)
        for m in report.summary.models:
            totals.models[m.model] = ModelTotals(
                m.calls, m.errors, m.input_tokens, m.output_tokens, m.cost or 0.0, m.unpriced
            )
        for finding in report.findings:
            for middleware in ("", *finding.middleware):
                totals.findings[middleware, finding.code] = 1
                totals.findings[middleware, "any"] = 1
        return totals

    @property
    def cost(self) -> float:
        return sum(model.cost for model in self.models.values())

    def add(self, other: Self, sign: int = 1) -> None:
        self.runs += sign * other.runs
        _add_parts(self.hooks, other.hooks, sign, HookTotals)
        _add_parts(self.models, other.models, sign, ModelTotals)
        _add_counts(self.findings, other.findings, sign)


def _add_counts(mine: dict[K, int], theirs: dict[K, int], sign: int) -> None:
    for key, count in theirs.items():
        if total := mine.get(key, 0) + sign * count:
            mine[key] = total
        else:
            mine.pop(key, None)


def _add_parts(
    mine: dict[K, Part], theirs: dict[K, Part], sign: int, empty: Callable[[], Part]
) -> None:
    for key, part in theirs.items():
        if key not in mine:
            mine[key] = empty()
        mine[key].add(part, sign)
        if not mine[key].calls:
            del mine[key]
