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
from tracer.recording.codec import to_utf8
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
_SPACE_FOR_SIGNS = {code: " " for code in range(128) if not chr(code).isalnum()}


def words(text: str) -> set[str]:
    """The words of a text, whatever their case, accents or width."""
    if text.isascii():
        return set(text.lower().translate(_SPACE_FOR_SIGNS).split())
    tokens = set(text.split())
    found = words(" ".join(filter(str.isascii, tokens)))
    for token in filterfalse(str.isascii, tokens):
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
    key = keys.current().store
    return list({_hash(key, term) for term in islice(terms, limits.TERMS_PER_RUN)})


@lru_cache(maxsize=32_768)
def _hash(_key: bytes, term: str) -> int:
    """40 bits: among ten million distinct terms, one search in 100,000 finds a stranger."""
    if term.isascii() and term.isalpha():
        term = _stem(term)
    return int.from_bytes(keys.keyed_hash(b"term", to_utf8(term), size=5))
