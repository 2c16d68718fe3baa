"""What a person asks of the run list, read from and written to a query string."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Self
from urllib.parse import urlencode

from django.utils import timezone

from tracer import limits
from tracer.errors import InvalidError
from tracer.recording.agents import HOOKS
from tracer.store.models import Status

EFFECTS = ("changed", "error", "jump", "finding")
JUMPS = ("any", "taken", "ignored", "end", "model", "tools")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class Filters:
    """A run is listed when it meets every filter that is set. Names match in any letter case."""

    q: str = ""
    """Words of the masked text, of notes or of names; or the start of a run's or thread's id."""
    agent: str = ""
    stack: str = ""
    status: str = ""
    outcome: str = ""
    middleware: str = ""
    hook: str = ""
    effect: str = ""
    """What that middleware or hook did: one of `EFFECTS`."""
    finding: str = ""
    """A finding's code, or `any`."""
    model: str = ""
    tool: str = ""
    jump: str = ""
    """One of `JUMPS`."""
    tag: str = ""
    metadata: str = ""
    """`key=value`, or a key alone."""
    since: str = ""
    """An ISO 8601 date or time (UTC, unless it has an offset), or an age such as `24h`."""
    until: str = ""
    min_ms: float | None = None
    max_ms: float | None = None
    min_cost: float | None = None
    max_cost: float | None = None
    replays: bool = False
    """List replays too."""

    @classmethod
    def parse(cls, query: Mapping[str, Any]) -> Self:
        """Read the parameters that name a filter. Empty ones are not set."""
        values, faults = {}, {}
        for name in (each.name for each in fields(cls)):
            given = query.get(name)
            if text := "" if given is None else str(given).strip():
                try:
                    values[name] = _READERS.get(name, str)(_typed(text))
                except ValueError as error:
                    faults[name] = str(error)
        if faults:
            causes = " ".join(f"{name}: {fault}" for name, fault in faults.items())
            raise InvalidError(f"A filter is not valid. {causes}", faults)
        return cls(**values)

    def params(self) -> dict[str, str]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {
            name: value if isinstance(value, str) else format(value, ".15g")
            for name, value in values.items()
            if value is not None and value is not False and value != ""
        }

    def query(self, **changes: Any) -> str:
        """The query string, without its question mark, of these filters with some changed."""
        return urlencode(replace(self, **changes).params())

    def __bool__(self) -> bool:
        return bool(self.params())


def moment(text: str) -> datetime:
    """The time that `since` or `until` names."""
    if age := re.fullmatch(r"(\d{1,4}) *([mhdw])", text.lower()):
        return timezone.now() - timedelta(**{_UNITS[age[2]]: int(age[1])})
    # An offset's plus sign, typed into an address, arrives as a space.
    spelled = re.sub(r"(T[\d:.]+) (\d\d:?\d\d)$", r"\1+\2", text.upper())
    try:
        time = datetime.fromisoformat(spelled)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError("Give a time such as 2030-01-31T09:00, or an age such as 24h.") from None


def _typed(text: str) -> str:
    if len(text) > limits.SEARCH_LENGTH:
        raise ValueError(f"Use at most {limits.SEARCH_LENGTH} characters.")
    return text


def _time(text: str) -> str:
    moment(text)
    return text


def _amount(text: str) -> float:
    try:
        amount = float(text.removeprefix("$"))
    except ValueError:
        amount = math.nan
    if not 0 <= amount < 1e12:
        raise ValueError("Give a number, 0 or more, with a point for decimals.")
    return amount


def _choice(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"Choose one of: {', '.join(choices)}.")
        return text.lower()

    return read


def _flag(text: str) -> bool:
    yes = ("1", "true", "on")
    return _choice(*yes, "0", "false", "off")(text) in yes


_READERS: dict[str, Callable[[str], Any]] = {
    "status": _choice(*Status.values),
    "outcome": str.lower,
    "finding": str.lower,
    "hook": _choice(*HOOKS),
    "effect": _choice(*EFFECTS),
    "jump": _choice(*JUMPS),
    "since": _time,
    "until": _time,
    "min_ms": _amount,
    "max_ms": _amount,
    "min_cost": _amount,
    "max_cost": _amount,
    "replays": _flag,
}
