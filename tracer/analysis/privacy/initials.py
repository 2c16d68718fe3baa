"""Names that gave way to their initials, in any letter case and with or without full stops.

An abbreviated term looks the same. Words count as a name unless one of them is known to be none,
since a term that is masked costs less than a name that is shown.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from tracer.analysis.privacy.detectors.match import CJK, before
from tracer.analysis.privacy.hunks import Hunk
from tracer.analysis.privacy.names import PARTICLES
from tracer.analysis.privacy.terms import is_term

_REACH = 200
"""How far the next name is looked for."""
_MOST_WORDS = 6
_LETTER = rf"[^\W\d_{CJK}]"
_WORD = re.compile(rf"(?<!{_LETTER}){_LETTER}+(?:['’]{_LETTER}{{2,}})?")
_INITIALS = re.compile(
    rf"(?<!{_LETTER})(?:{_LETTER}(?:(?:\.[ -]?|[ -]){_LETTER}(?!{_LETTER})){{1,4}}"
    rf"|{_LETTER}{{1,4}})(?!{_LETTER}|\d)"
)
_WORD_BEFORE, _WORD_AFTER = re.compile(rf"({_LETTER}+) \Z"), re.compile(rf" ({_LETTER}+)")
_NEXT_WORD = re.compile(rf" {_LETTER}+(?![\w@.:-]\S)")


class Place(NamedTuple):
    start: int
    end: int


def initialled(old: str, new: str, hunk: Hunk) -> Iterator[Place]:
    """The names in one change of the text `old` for which `new` has initials."""
    reached = hunk.start
    kept = {word.lower() for word in _WORD.findall(new, hunk.first, hunk.last) if len(word) > 2}
    for initials in _INITIALS.finditer(new, hunk.first, hunk.last):
        letters = [_initial(each) for each in initials[0] if each.isalpha()]
        is_dotted = new.startswith(".", initials.end())
        is_marked = initials[0].isupper() or is_dotted or "." in initials[0]
        # Any short word could be initials, so an unmarked one must have been swapped in alone.
        if not is_marked and _neighbours(new, Place(*initials.span()), hunk.first, hunk.last):
            continue
        for name in _spelling(letters, old, reached, min(hunk.end, reached + _REACH)):
            words = [word.lower() for word in _WORD.findall(old, *name)]
            is_plain = old[name.start].islower() or not is_marked
            neighbours = _neighbours(old, name, reached, hunk.end) if is_plain else 0
            if len(words) > 1:
                fits = neighbours <= is_marked and not is_term(words)
            else:
                fits = not neighbours and _is_part_of_a_name(old, name, is_dotted=is_dotted)
            is_gone = kept.isdisjoint(words) and not _is_stump(initials, words)
            if fits and is_gone and max(map(len, words)) > 1:
                yield name
                reached = name.end
                break


def _is_stump(initials: re.Match[str], words: list[str]) -> bool:
    """Whether the letters are what a cut or another letter case left of the first word."""
    letters = initials[0].lower()
    if not words[0].startswith(letters) or (initials[0].isupper() and len(words) > 1):
        return False
    is_cut = initials.string.startswith(("...", "…"), initials.end())
    return is_cut or letters == words[0]


def _spelling(letters: list[str], text: str, start: int, end: int) -> Iterator[Place]:
    """The runs of words that have these initials. Particles and middle names may be left out."""
    words = list(_WORD.finditer(text, start, end))
    for place, first in enumerate(words):
        if _initial(first[0]) != letters[0]:
            continue
        left, reached = letters, first.start()
        for word in words[place : place + _MOST_WORDS]:
            gap = text[reached : word.start()]
            ends_on_particle = len(left) == 1 and word[0] in PARTICLES
            is_next = left[:1] == [_initial(word[0])] and not ends_on_particle
            is_alike = word[0][0].isupper() == first[0][0].isupper() or word[0] in PARTICLES
            if gap != "-" and not (left and gap in ("", " ", ". ") and (is_next or is_alike)):
                break
            left, reached = left[is_next:], word.end()
        if not left:
            yield Place(first.start(), reached)


def _is_part_of_a_name(text: str, place: Place, *, is_dotted: bool) -> bool:
    """One word, whose neighbour may have been kept, as in "Ingrid V."."""
    word = text[slice(*place)]
    is_capital = word[0].isupper()
    left, right = _WORD_BEFORE.search(before(text, place.start)), _WORD_AFTER.match(text, place.end)
    pairs = [(left[1], word)] if left else []
    pairs += [(word, right[1])] if right else []
    alike = [pair for pair in pairs if all(each[0].isupper() == is_capital for each in pair)]
    if not alike:
        return is_capital and is_dotted and not is_term([word])
    return (is_capital or is_dotted) and not all(map(is_term, alike))


def _neighbours(text: str, place: Place, start: int, end: int) -> int:
    """On how many sides other words changed along with these."""
    left = _WORD_BEFORE.search(text, max(start, place.start - 2), place.start)
    return bool(left) + bool(_NEXT_WORD.match(text, place.end, end))


def _initial(word: str) -> str:
    return unicodedata.normalize("NFD", word[0].lower())[0]
