"""The difference between two texts, word by word, in bounded time."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel, Levenshtein, Postfix, Prefix

# Scripts that are written without spaces: Thai, Lao, Myanmar, Khmer, kana and Han.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U000323af"
)
# Combining accents, Indic and Thai vowel signs, variation selectors and skin tones.
_MARKS = "\u0300-\u036f\u0900-\u0dff\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\ufe0f\U0001f3fb-\U0001f3ff"
_WORD = re.compile(
    rf"‹[^‹›]{{1,60}}›|(?:[^\W{_UNSPACED}]|[{_MARKS}])+|\s+|.(?:[{_MARKS}]|\u200d.)*", re.DOTALL
)
_SENTENCE = re.compile(r"[^\n.,。，]*[\n.,。，]|[^\n.,。，]+")
_WORD_DIFF_LENGTH = 200_000
_MOST_EDITS = 4_000
_MARGIN = 200
"""Shared text that is kept around the differing part, so that no word is cut in two."""

_Block = tuple[str, str]


class Piece(NamedTuple):
    op: Literal["equal", "delete", "insert"]
    text: str


def diff(before: str, after: str) -> list[Piece]:
    """Pieces that spell `before` without the insertions, and `after` without the deletions.

    Long texts are compared by sentence first. What is still too different is shown as replaced.
    """
    head = max(0, Prefix.similarity(before, after) - _MARGIN)
    old, new = before[head:], after[head:]
    tail = max(0, Postfix.similarity(old, new) - _MARGIN)
    shared = old[len(old) - tail :]
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    blocks = [(before[:head], before[:head]), *_refined(old, new), (shared, shared)]
    return list(_pieces(blocks))


def similarity(before: str, after: str) -> float:
    """From 0 to 1: how much of their opening words two texts share, in order and in any case."""
    old, new = (
        [word for word in _WORD.findall(text[:2_000].casefold()) if word[0].isalnum()]
        for text in (before, after)
    )
    return Indel.normalized_similarity(old, new)


def _refined(old: str, new: str) -> Iterator[_Block]:
    room = _WORD_DIFF_LENGTH
    coarse = _blocks(old, new, _SENTENCE) if len(old) + len(new) > room else [(old, new)]
    for left, right in coarse:
        if left != right and len(left) + len(right) <= room:
            room -= len(left) + len(right)
            yield from _blocks(left, right, _WORD)
        else:
            yield left, right


def _blocks(old: str, new: str, unit: re.Pattern[str]) -> list[_Block]:
    """Cut both texts into matching stretches, equal and unequal in turn."""
    left, right = unit.findall(old), unit.findall(new)
    most = _MOST_EDITS
    if len(left) * len(right) <= (4 * most) ** 2:
        codes = Indel.opcodes(left, right)
    elif (edits := Levenshtein.distance(left, right, score_cutoff=most, score_hint=32)) <= most:
        codes = Levenshtein.opcodes(left, right, score_hint=edits)
    else:
        return [(old, new)]
    blocks, i, j = [], 0, 0
    for a, b, size in codes.as_matching_blocks():
        same = "".join(left[a : a + size])
        blocks += [("".join(left[i:a]), "".join(right[j:b])), (same, same)]
        i, j = a + size, b + size
    return blocks


def _pieces(blocks: Iterable[_Block]) -> Iterator[Piece]:
    """Join neighbours. A lone space between two changes joins them too: a phrase reads better."""
    runs: list[tuple[bool, list[_Block]]] = []
    for old, new in blocks:
        if not old and not new:
            continue
        if old != new and len(runs) > 1 and runs[-1] == (True, [(" ", " ")]):
            runs.pop()
            runs[-1][1].append((" ", " "))
        if not runs or runs[-1][0] != (old == new):
            runs.append((old == new, []))
        runs[-1][1].append((old, new))
    for equal, parts in runs:
        old, new = ("".join(side) for side in zip(*parts, strict=True))
        if old:
            yield Piece("equal" if equal else "delete", old)
        if new and not equal:
            yield Piece("insert", new)
