"""Counts and names, as sentences spell them."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number) or f"{number:,} times"


def listed(names: Iterable[str], joiner: str = "and") -> str:
    """`a, b and c`, without repeats."""
    *first, last = list(dict.fromkeys(names)) or [""]
    return f"{', '.join(first)} {joiner} {last}" if first else last


def class_name(dotted: str) -> str:
    return dotted.rpartition(".")[2]
