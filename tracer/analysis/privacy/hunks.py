"""Where two texts differ, by whole words. A detected value or a placeholder is one word."""

import re
from itertools import accumulate
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from tracer.analysis.privacy.detectors.match import CJK
from tracer.analysis.privacy.detectors.scanner import Scanner
from tracer.analysis.privacy.placeholders import PATTERN

WORD = re.compile(rf"[^\W_{CJK}]+|[{CJK}]")
_TOKEN = re.compile(rf"{PATTERN.pattern}|[^\W_{CJK}]+|\s+|.", re.DOTALL)
_MOST_CELLS, _MOST_EDITS = 50_000_000, 5_000
"""The best alignment is quadratic. Long texts get a banded one, or none if they were rewritten."""


class Hunk(NamedTuple):
    """`before[start:end]` became `after[first:last]`."""

    start: int
    end: int
    first: int
    last: int


def whole(before: str, after: str) -> Hunk:
    return Hunk(0, len(before), 0, len(after))


def hunks(before: str, after: str, scanner: Scanner) -> list[Hunk]:
    """Changes that only spaces or punctuation part are one hunk."""
    old, new = _tokens(before, scanner), _tokens(after, scanner)
    if len(old) * len(new) <= _MOST_CELLS:
        opcodes = Indel.opcodes(old, new)
    elif Levenshtein.distance(old, new, score_cutoff=_MOST_EDITS) <= _MOST_EDITS:
        opcodes = Levenshtein.opcodes(old, new, score_hint=32)
    else:
        return [whole(before, after)]
    old_at, new_at = ([0, *accumulate(map(len, tokens))] for tokens in (old, new))
    found: list[Hunk] = []
    for tag, start, end, first, last in opcodes.as_list():
        if tag == "equal":
            continue
        hunk = Hunk(old_at[start], old_at[end], new_at[first], new_at[last])
        if found and not WORD.search(before, found[-1].end, hunk.start):
            hunk = found.pop()._replace(end=hunk.end, last=hunk.last)
        found.append(hunk)
    return found


def _tokens(text: str, scanner: Scanner) -> list[str]:
    tokens: list[str] = []
    reached = 0
    for start, end, _ in scanner.scan(text):
        tokens += (*_TOKEN.findall(text[reached:start]), text[max(start, reached) : end])
        reached = end
    return tokens + _TOKEN.findall(text[reached:])
