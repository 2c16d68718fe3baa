"""Turns text and facets into the keyed hashes that the search index holds.

The index is blind: it tells someone without the key nothing of the words. So it matches whole
words, English ones by their stem, and in scripts without spaces, characters and pairs of them.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import filterfalse, islice

from Stemmer import Stemmer

from tracer import limits
from tracer.recording.codec import from_utf8, to_utf8
from tracer.store import keys

_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Myanmar and Khmer
    "\u3005\u3041-\u30fa\u30fc-\u30ff\uac00-\ud7af"  # kana and Hangul
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
)
_STRETCH = re.compile(f"[{_UNSPACED}]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
# Indic vowel signs are not letters to `\w`, but they are inside words.
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0dff])+")
_stem = Stemmer("english", 0).stemWord
_ASCII_WORDS = bytes(
    code if code > 127 else ord(chr(code).lower() if chr(code).isalnum() else " ")
    for code in range(256)
)
"""Turns ASCII's capitals into small letters, and its signs into spaces."""
_MOST_REMEMBERED = 32_768


def words(text: str) -> set[str]:
    """The words of a text, whatever their case, accents or width."""
    found = set(from_utf8(to_utf8(text).translate(_ASCII_WORDS)).split())
    others = [] if text.isascii() else list(filterfalse(str.isascii, found))
    found.difference_update(others)
    for token in others:
        found.update(_words_of(token))
    return found


def _words_of(token: str) -> Iterator[str]:
    token = _fold(token)
    for stretch in _STRETCH.findall(token):
        yield from stretch
        yield from map(str.__add__, stretch, stretch[1:])
    yield from _WORD.findall(_STRETCH.sub(" ", token))


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare.casefold())


@lru_cache(maxsize=4096)
def facet(kind: str, *values: str) -> str:
    """A term that no word can equal, such as a run's middleware or tag."""
    return "\n".join([kind, *(_fold(value.strip()) for value in values)])


def hashes(terms: Iterable[str]) -> list[int]:
    known = _hashes_under(keys.current().store)
    return list(set(map(known.__getitem__, islice(terms, limits.TERMS_PER_RUN))))


class _Hashes(dict[str, int]):
    def __missing__(self, term: str) -> int:
        """40 bits: among ten million distinct terms, one search in 100,000 finds a stranger."""
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        stem = _stem(term) if term.isascii() and term.isalpha() else term
        self[term] = found = int.from_bytes(keys.keyed_hash(b"term", to_utf8(stem), size=5))
        return found


@lru_cache(maxsize=1)
def _hashes_under(_key: bytes) -> _Hashes:
    return _Hashes()
