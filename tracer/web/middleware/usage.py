"""The use of middleware and models over a time range, for the page and the API alike."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from ninja import Field, Schema

from tracer.recording.agents import HOOKS
from tracer.store import stats
from tracer.store.filters import Filters, moment
from tracer.store.models import EPOCH
from tracer.store.totals import HookTotals, ModelTotals, Totals

DEFAULT_RANGE = "7d"
_STEPS = [timedelta(hours=hours) for hours in (1, 3, 6, 24, 7 * 24, 30 * 24)]
_MOST_STEPS = 53


class HookUsage(Schema):
    middleware: str
    hook: str
    calls: int
    changed: int = Field(description="Calls that changed the state, a request or a response.")
    errors: int = Field(description="Errors of the hook's own, not those that passed through it.")
    jumps: int
    own_us: int = Field(description="Without the calls inside the hook, in microseconds.")
    p50_us: int | None
    p95_us: int | None


class MiddlewareUsage(Schema):
    name: str
    hooks: list[HookUsage]
    findings: dict[str, int] = Field(description="Runs with a finding that names it, by code.")


class ModelUsage(Schema):
    name: str
    calls: int
    errors: int
    input_tokens: int
    output_tokens: int
    cost: float | None = Field(description="US dollars; null where no call has a price.")
    unpriced: int

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Period(Schema):
    since: datetime
    until: datetime
    runs: int
    runs_with_findings: int
    middleware: list[MiddlewareUsage] = Field(description="The most own time first.")
    models: list[ModelUsage] = Field(description="The most calls first.")

    @property
    def hooks(self) -> list[HookUsage]:
        return [hook for each in self.middleware for hook in each.hooks]


class Usage(Schema):
    total: Period
    series: list[Period] = Field(description="Consecutive steps, empty ones included.")


def measure(filters: Filters) -> Usage:
    """Counts finished runs, without replays. The range is widened to whole hours."""
    now = timezone.now()
    until = max(EPOCH, min(now, moment(filters.until))) if filters.until else now
    since = stats.floor(max(EPOCH, min(until, moment(filters.since or DEFAULT_RANGE))), stats.HOUR)
    until += (EPOCH - until) % stats.HOUR
    step = next((each for each in _STEPS if until - since <= each * _MOST_STEPS), _STEPS[-1])
    found = stats.collect(since, until, agent=filters.agent, step=step)
    series, start = [], stats.floor(since, step)
    while start < until:
        totals = found.series.get(start) or Totals()
        series.append(_period(max(start, since), min(start + step, until), totals))
        start += step
    return Usage(total=_period(since, until, found.total), series=series)


def _period(since: datetime, until: datetime, totals: Totals) -> Period:
    parts: defaultdict[str, dict[str, Any]] = defaultdict(lambda: {"hooks": [], "findings": {}})
    order = {hook: place for place, hook in enumerate(map(str, HOOKS))}
    for (name, hook), use in sorted(totals.hooks.items(), key=lambda item: order[item[0][1]]):
        parts[name]["hooks"].append(_hook(name, hook, use))
    for (name, code), runs in totals.findings.items():
        if name and code != "any":
            parts[name]["findings"][code] = runs
    middleware = [MiddlewareUsage(name=name, **fields) for name, fields in parts.items()]
    models = [_model(name, use) for name, use in totals.models.items()]
    return Period(
        since=since,
        until=until,
        runs=totals.runs,
        runs_with_findings=totals.findings.get(("", "any"), 0),
        middleware=sorted(middleware, key=lambda each: -sum(hook.own_us for hook in each.hooks)),
        models=sorted(models, key=lambda each: (-each.calls, each.name)),
    )


def _hook(middleware: str, hook: str, use: HookTotals) -> HookUsage:
    return HookUsage(
        middleware=middleware,
        hook=hook,
        calls=use.calls,
        changed=use.changed,
        errors=use.errors,
        jumps=use.jumps,
        own_us=use.own_us,
        p50_us=use.percentile(0.5),
        p95_us=use.percentile(0.95),
    )


def _model(name: str, use: ModelTotals) -> ModelUsage:
    return ModelUsage(
        name=name,
        calls=use.calls,
        errors=use.errors,
        input_tokens=use.input_tokens,
        output_tokens=use.output_tokens,
        cost=use.cost if use.calls > use.errors + use.unpriced else None,
        unpriced=use.unpriced,
    )
