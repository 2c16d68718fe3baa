"""Email addresses, also as they are spelled inside a URL."""

import re
from collections.abc import Iterator

from tracer.analysis.privacy.detectors.match import CJK, Detector, Match, before

_LETTER = rf"[^\W_{CJK}]"
_LABEL = rf"(?:{_LETTER}|-){{1,63}}+"
_DOMAIN = re.compile(rf"(?:@|%40)(?:{_LABEL}\.){{1,8}}(?P<top>xn--[a-z0-9]+|[^\W\d_{CJK}]{{2,24}})")
_LOCAL_BACKWARDS = re.compile(rf"(?:{_LETTER}|[._%+-]|'(?={_LETTER}))++")
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:[^\s/@]*\Z")
_FILE_ENDINGS = {"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service"}
_LONGEST_LOCAL = 128


def _emails(text: str) -> Iterator[Match]:
    for domain in _DOMAIN.finditer(text):
        lead = before(text, domain.start(), _LONGEST_LOCAL)
        backwards = _LOCAL_BACKWARDS.match(lead[::-1])
        local = backwards[0][::-1].rpartition("..")[2].lstrip("._%+-") if backwards else ""
        if domain[0].startswith("%"):
            local = re.split("%(?:20|2[2CF]|3[ACD])", local)[-1]
        is_file = domain["top"].lower() in _FILE_ENDINGS
        if local and local != "git" and not is_file and not _URL_PASSWORD.search(lead):
            yield Match(domain.start() - len(local), domain.end(), "email")


EMAILS = Detector(_emails, "@|%40")
