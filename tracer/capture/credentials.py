"""Keeps the API keys of the program's models out of everything that is recorded."""

import re
from collections import UserDict
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any

from pydantic import SecretStr

from tracer.recording.values import Cut

CREDENTIAL = Cut("a credential")
_NAMES = re.compile(r"(?i)(api.?key|secret|passw(or)?d|credentials?|authorization|(^|[_-])token)$")
# A placeholder such as "not-needed" is also ordinary text, which has to be recorded as it is.
_KEY_LIKE = re.compile(r".{16}|sk-.{4}|(?=.*\d).{8}")
_MOST_KEYS = 256
"""The newest are kept. `facts` looks at a model in use again before this many others have come."""
Keys = tuple[bytes, ...]
_known: Keys = ()


def remember_keys(holder: object) -> None:
    global _known
    for secret in _secrets(getattr(holder, "__dict__", {}).copy()):
        if _KEY_LIKE.match(secret):
            key = secret.encode(errors="replace")
            _known = (key, *(each for each in _known[:_MOST_KEYS] if each != key))


def known_keys() -> Keys:
    """To keep with a value that is scrubbed later, when others may have pushed them out."""
    return _known


def scrub(blob: bytes, keys: Keys | None = None) -> bytes:
    """Overwrite known keys. Lengths stay the same, so packed data stays readable."""
    for key in _known if keys is None else keys:
        blob = blob.replace(key, b"*" * len(key))
    return blob


def without_credentials(settings: Mapping[str, Any], depth: int = 4) -> dict[str, Any]:
    return {
        name: without_credentials(value, depth - 1)
        if depth and isinstance(value, dict | UserDict | MappingProxyType)
        else (CREDENTIAL if _is_credential(name, value) else value)
        for name, value in settings.items()
    }


def _is_credential(name: object, value: object) -> bool:
    return isinstance(value, str) and bool(_NAMES.search(str(name)))


def _secrets(attributes: Mapping[str, Any]) -> Iterator[str]:
    for value in attributes.values():
        if isinstance(value, SecretStr):
            yield value.get_secret_value()
        elif type(value) is dict:  # Such as `default_headers`, where a scheme may come first.
            yield from (v.rpartition(" ")[2] for k, v in value.items() if _is_credential(k, v))
