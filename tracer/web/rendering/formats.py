"""Numbers and statuses, as every page writes them."""

from datetime import datetime, timedelta
from typing import NamedTuple

NOTHING = "–"


class Look(NamedTuple):
    label: str
    icon: str
    tone: str = ""


STATUSES = {
    "queued": Look("Queued", "circle-dashed"),
    "running": Look("Running", "loader-circle", "info"),
    "completed": Look("Completed", "circle-check", "good"),
    "waiting": Look("Waiting", "circle-pause", "warn"),
    "failed": Look("Failed", "circle-x", "bad"),
    "cancelled": Look("Cancelled", "circle-stop"),
    "abandoned": Look("Abandoned", "unplug", "bad"),
    "diverged": Look("Diverged", "git-branch", "warn"),
    "blocked": Look("Blocked", "ban", "bad"),
    "ok": Look("OK", "circle-check", "good"),
    "error": Look("Error", "circle-x", "bad"),
    "interrupted": Look("Paused", "circle-pause", "warn"),
    # What says more about a run than its status does.
    "resumed": Look("Resumed", "circle-pause"),
    "stopped": Look("Stopped", "circle-stop", "warn"),
    "short_circuited": Look("Short-circuited", "corner-down-right", "warn"),
    "recovered": Look("Recovered", "repeat", "good"),
    "gave_up": Look("Gave up", "circle-x", "bad"),
}


def look(status: str) -> Look:
    return STATUSES.get(status) or Look(words(status), "circle-dashed")


def duration(micros: float | None) -> str:
    if not isinstance(micros, int | float):
        return NOTHING
    # Each bound is where rounding would carry into the next unit.
    if micros < 999.5:
        return f"{micros:.0f} µs"
    if micros < 9_950:
        return f"{micros / 1e3:.1f} ms"
    if micros < 999_500:
        return f"{micros / 1e3:.0f} ms"
    if micros < 59_950_000:
        return f"{micros / 1e6:.1f} s"
    minutes, seconds = divmod(round(micros / 1e6), 60)
    if minutes < 60:
        return f"{minutes} min {seconds} s"
    return f"{minutes // 60} h {minutes % 60} min"


def after(start: datetime, micros: int) -> str:
    """The moment so long after a start, for a `data-since` timer."""
    return (start + timedelta(microseconds=micros)).isoformat()


def money(dollars: float | None) -> str:
    if not isinstance(dollars, int | float):
        return "unpriced"
    if dollars == 0:
        return "$0"
    if dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:.4f}" if dollars < 1 else f"${dollars:,.2f}"


def count(number: int | None) -> str:
    return f"{number:,}" if isinstance(number, int | float) else NOTHING


def words(code: str) -> str:
    """`jump_ignored` as "Jump ignored"."""
    return code.replace("_", " ").capitalize()
