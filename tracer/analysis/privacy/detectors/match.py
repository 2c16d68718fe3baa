"""What a detector is.

A detector takes time in proportion to its text: every pattern starts with a rare character or a
literal, and repeats are bounded or possessive. Boundaries are spelled in ASCII, because `\\b`
sees none between a digit and a Chinese character.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

CJK = "\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
"""Scripts that are written without spaces, for use inside a character class."""


class Match(NamedTuple):
    start: int
    end: int
    type: str


Find = Callable[[str], Iterator[Match]]


class Detector(NamedTuple):
    find: Find
    clue: str
    """An RE2 pattern that occurs in every text where it finds something. Others it never sees."""


def any_of(literals: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, literals))})"


def before(text: str, place: int, length: int = 32) -> str:
    """The text that leads up to a place, where a label such as "phone:" would stand."""
    return text[max(0, place - length) : place]
