"""The run list's filters, as fields to set and as chips to take off."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from tracer.analysis import outcome
from tracer.recording.agents import HOOKS
from tracer.store import filters as known
from tracer.store.filters import Filters
from tracer.store.models import Status
from tracer.web.rendering.formats import words

Options = Sequence[tuple[str, str]]


class Field(NamedTuple):
    name: str
    label: str
    options: Options = ()
    """None for a field that is typed into."""
    example: str = ""
    value: str = ""


class Applied(NamedTuple):
    label: str
    value: str
    without: str
    """The query string with this filter taken off."""


def _options(values: Sequence[str]) -> Options:
    return [(value, words(value)) for value in values]


_AGES = [
    ("1h", "Last hour"),
    ("24h", "Last 24 hours"),
    ("7d", "Last 7 days"),
    ("30d", "Last 30 days"),
]
_MORE = (
    Field("middleware", "Middleware"),
    Field("hook", "Hook", [(hook, hook) for hook in HOOKS]),
    Field("effect", "What it did", _options(known.EFFECTS)),
    Field("jump", "Jump", _options(known.JUMPS)),
    Field("outcome", "Outcome", _options(get_args(outcome.Code)[1:])),
    Field("stack", "Stack"),
    Field("model", "Model"),
    Field("tool", "Tool"),
    Field("tag", "Tag"),
    Field("metadata", "Metadata", example="key=value"),
    Field("min_ms", "Longer than (ms)"),
    Field("max_ms", "Shorter than (ms)"),
    Field("min_cost", "Costs at least ($)"),
    Field("max_cost", "Costs at most ($)"),
)


def main_fields(filters: Filters, agents: Sequence[str]) -> list[Field]:
    fields = (
        Field("agent", "All agents", [(name, name) for name in agents]),
        Field("status", "Any status", _options(Status.values)),
        Field("since", "Any time", _AGES),
    )
    return [_filled(field, filters) for field in fields]


def more_fields(filters: Filters) -> list[Field]:
    return [_filled(field, filters) for field in _MORE]


def applied(filters: Filters) -> Iterator[Applied]:
    """The filters whose fields are out of sight."""
    given = filters.params()
    for name, label, *_ in (*_MORE, Field("until", "Before")):
        if name in given:
            yield Applied(label, given[name], filters.query(**{name: None}))


def _filled(field: Field, filters: Filters) -> Field:
    """A value from the address joins the options, so that the form does not drop it."""
    value, options = filters.params().get(field.name, ""), field.options
    if value and options and value not in dict(options):
        options = [*options, (value, value)]
    return field._replace(options=options, value=value)
