"""A value that must not be shown, and a search for many of them at once."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick
from msgspec import Struct

from tracer.analysis.privacy.detectors.match import CJK
from tracer.analysis.privacy.spelling import canonical, folded, spellings

_SAME_WORD = re.compile(rf"[^\W\d_{CJK}]{{2}}|\d\d")
_ESCAPE_END = re.compile(r"(?:\\[nrt]|\\u[0-9a-f]{4}|%[0-9a-f]{2})\Z")
_DISTINCTIVE = 12
"""From this length a value is itself even in the middle of a word."""


class Secret(Struct, frozen=True, gc=False):
    value: str
    type: str
    number: int
    """Counts from 1 for each type, in a thread and its replays. 0 for a value never learned."""

    @property
    def mask(self) -> str:
        return mask_of(self.type, self.number)

    @property
    def key(self) -> str:
        return canonical(self.value, self.type)


def mask_of(kind: str, number: int) -> str:
    return f"‹{kind} {number}›" if number else f"‹{kind}›"


class Hit(NamedTuple):
    start: int
    end: int
    secret: Secret


class Finder:
    """Finds known values in one pass, however many there are, whatever their letter case."""

    def __init__(self, secrets: Iterable[Secret]) -> None:
        forms = {form: each for each in secrets for form in spellings(each.value, each.type)}
        self._secrets = list(forms.values())
        self._automaton = AhoCorasick(list(forms))

    def may_find(self, texts: Iterable[str]) -> bool:
        """False is certain, and far quicker to learn for many texts at once."""
        return bool(self._automaton.find_matches_as_indexes(folded("\n".join(texts))))

    def find(self, text: str) -> Iterator[Hit]:
        text = folded(text)
        for which, start, end in self._automaton.find_matches_as_indexes(text, overlapping=True):
            if end - start >= _DISTINCTIVE or _stands_alone(text, start, end):
                yield Hit(start, end, self._secrets[which])


def _stands_alone(text: str, start: int, end: int) -> bool:
    """ "alice" is in "alice_2" and in "用户alice", and not in "malice"."""
    if _SAME_WORD.match(text, end - 1):
        return False
    joined = start > 0 and _SAME_WORD.match(text, start - 1)
    return not joined or bool(_ESCAPE_END.search(text, max(0, start - 6), start))
