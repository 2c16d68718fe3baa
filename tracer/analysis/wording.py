"""Counts, names and durations, as sentences spell them."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number) or f"{number:,} times"


def listed(names: Iterable[str], joiner: str = "and") -> str:
    """`a, b and c`, without repeats."""
    *first, last = list(dict.fromkeys(names)) or [""]
    return f"{', '.join(first)} {joiner} {last}" if first else last


def duration(micros: float) -> str:
    millis = micros / 1000
    if millis < 9.95:
        return f"{millis:.2f} ms" if millis < 0.995 else f"{millis:.1f} ms"
    return f"{millis:.0f} ms" if millis < 999.5 else f"{millis / 1000:,.1f} s"


def class_name(dotted: str) -> str:
    return dotted.rpartition(".")[2]
