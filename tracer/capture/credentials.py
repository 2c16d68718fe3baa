"""Keeps the API keys of the program's models out of everything that is recorded."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import SecretStr

from tracer.recording.values import Cut

CREDENTIAL = Cut("a credential")
_NAMES = re.compile(r"(?i)(api.?key|secret|passw(or)?d|credentials?|authorization|(^|[_-])token)$")
# A placeholder such as "not-needed" is also ordinary text, which has to be recorded as it is.
_KEY_LIKE = re.compile(r".{16}|sk-.{4}|(?=.*\d).{8}")
_known: frozenset[bytes] = frozenset()


def remember_keys(holder: object) -> None:
    global _known
    for value in list(getattr(holder, "__dict__", {}).values()):
        if isinstance(value, SecretStr) and _KEY_LIKE.match(key := value.get_secret_value()):
            _known |= {key.encode(errors="replace")}


def scrub(blob: bytes) -> bytes:
    """Overwrite known keys. Lengths stay the same, so packed data stays readable."""
    for key in _known:
        blob = blob.replace(key, b"*" * len(key))
    return blob


def without_credentials(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: CREDENTIAL if isinstance(value, str) and _NAMES.search(str(name)) else value
        for name, value in settings.items()
    }
