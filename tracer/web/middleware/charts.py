"""The Middleware page's charts, as the data that `middleware/charts.js` draws."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple, TypedDict
from urllib.parse import urlencode

from tracer.web.middleware.usage import ModelUsage, Period, Usage

Unit = Literal["count", "dollars", "micros"]
_SERIES = 6
"""As many as there are colours that can be told apart."""


class Series(TypedDict):
    label: str
    values: list[float | None]
    filter: str
    """The query that narrows the run list to this series."""


class Chart(NamedTuple):
    title: str
    unit: Unit
    series: list[Series]


def charts(usage: Usage) -> list[Chart]:
    spending = Chart("Cost", "dollars", _by_model(usage, lambda model: model.cost or 0))
    if all(model.cost is None for model in usage.total.models):
        spending = Chart("Tokens", "count", _by_model(usage, lambda model: model.tokens))
    found = [
        Chart("Model calls", "count", _by_model(usage, lambda model: model.calls)),
        spending,
        Chart("Slowest hooks, own time p95", "micros", _slowest(usage)),
    ]
    return [chart for chart in found if chart.series]


def _by_model(usage: Usage, amount: Callable[[ModelUsage], float]) -> list[Series]:
    """The models in the same order in every chart, so that each keeps its colour."""
    names = [model.name for model in usage.total.models]
    own = names if len(names) <= _SERIES else names[: _SERIES - 1]
    groups = [(name, {name}, {"model": name}) for name in own]
    if others := set(names) - set(own):
        groups.append((f"{len(others)} others", others, {}))
    return [
        _series(
            label,
            [sum(amount(m) for m in step.models if m.name in members) for step in usage.series],
            query,
        )
        for label, members, query in groups
    ]


def _slowest(usage: Usage) -> list[Series]:
    def p95s(period: Period) -> dict[tuple[str, str], int | None]:
        return {(each.middleware, each.hook): each.p95_us for each in period.hooks}

    steps, total = [p95s(step) for step in usage.series], p95s(usage.total)
    return [
        _series(
            f"{name}.{hook}",
            [step.get((name, hook)) for step in steps],
            {"middleware": name, "hook": hook},
        )
        for name, hook in sorted(total, key=lambda key: -(total[key] or 0))[:3]
    ]


def _series(label: str, values: list[float | None], query: Mapping[str, str]) -> Series:
    return {"label": label, "values": values, "filter": urlencode(query)}
