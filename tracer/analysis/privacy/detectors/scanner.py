"""Runs every detector, and the operator's patterns, over a text."""

import re
import secrets
from collections.abc import Iterator, Mapping
from functools import cache

import re2
from xxhash import xxh3_128_digest

from tracer.analysis.privacy.detectors import credentials, emails, network, numbers, paths
from tracer.analysis.privacy.detectors.match import Detector, Find, Match
from tracer.analysis.privacy.spelling import plain
from tracer.errors import InvalidError
from tracer.recording.codec import to_utf8

DETECTORS: tuple[Detector, ...] = (
    emails.EMAILS,
    credentials.ISSUED_KEYS,
    numbers.IBANS,
    network.MAC_ADDRESSES,
    network.IP_ADDRESSES,
    numbers.NUMBERS,
    credentials.URL_PASSWORDS,
    credentials.LABELLED_SECRETS,
    paths.USER_NAMES,
)
"""Where two find the same stretch of text, the earlier one names its type."""

_NOT_PLAIN = re.compile(r"[0-9@:=/-]|_[A-Za-z_]{10}|[A-Z]{4}| is |[是为]")
"""Field names and plain words have none of these, and are not worth a search for clues."""
_ESCAPE = re.compile(r"\\(?<!sers\\)(?<!sers\\\\)(?:[nrt]|u[0-9a-f]{4})")
_GENERATED_ID = re.compile(
    r"(?:lc_|lc_run--)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?:-[0-9])?|[0-9a-f]{64}"
)
_NOTHING: list[Match] = []
"""Shared: a list for each harmless text would slow the garbage collector."""
_LARGE, _MOST_LARGE = 50_000, 1_000
_SEED = secrets.randbits(64)
_large: dict[object, list[Match]] = {}
"""For all scanners, by hash: a page would otherwise scan a huge result for every request."""


@cache
def _clues() -> re2.Set:
    """Tells in one pass over a text which of the detectors could find something in it."""
    clues = re2.Set.SearchSet()
    for detector in DETECTORS:
        clues.Add(detector.clue)
    clues.Compile()
    return clues


@cache
def operator_pattern(name: str, pattern: str) -> Find:
    """RE2 cannot backtrack, so no pattern makes a user's text slow to scan."""
    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0].decode()
        raise InvalidError(f"The pattern for {name!r} is not valid RE2: {reason}.") from error

    def detect(text: str) -> Iterator[Match]:
        for found in compiled.finditer(text):
            if found.end() > found.start():
                yield Match(found.start(), found.end(), name)

    return detect


class Scanner:
    """Remembers its answers, since one text turns up in many spans."""

    def __init__(self, patterns: Mapping[str, str] | None = None) -> None:
        self.custom = tuple(operator_pattern(*each) for each in (patterns or {}).items())
        self._found: dict[str, list[Match]] = {}

    def scan(self, text: str) -> list[Match]:
        """Matches in order of position. None lies wholly inside another."""
        found = self._found.get(text)
        if found is None:
            scan = self._scan if len(text) < _LARGE else self._scan_large
            found = self._found[text] = scan(text)
        return found

    def _scan_large(self, text: str) -> list[Match]:
        key = (self.custom, xxh3_128_digest(to_utf8(text), _SEED))
        if (found := _large.get(key)) is None:
            if len(_large) >= _MOST_LARGE:
                _large.clear()
            found = _large[key] = self._scan(text)
        return found

    def _scan(self, text: str) -> list[Match]:
        text = plain(text)
        if "\\" in text:  # In JSON, the "n" of "\n" is no part of the word that follows.
            text = _ESCAPE.sub(lambda escape: " " * len(escape[0]), text)
        finds = self.custom
        if _NOT_PLAIN.search(text) and not _GENERATED_ID.fullmatch(text):
            for place in sorted(_clues().Match(text) or ()):
                finds += (DETECTORS[place].find,)
        if not finds:
            return _NOTHING
        matches = [match for find in finds for match in find(text)]
        outermost: list[Match] = []
        for match in sorted(matches, key=lambda each: (each.start, -each.end)):
            if not outermost or match.end > outermost[-1].end:
                outermost.append(match)
        return outermost or _NOTHING
