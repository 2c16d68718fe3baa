"""MessagePack as JSON and back, exactly, so that people can read what a file gives away.

What JSON lacks is an object with one key that starts with `$`: `{"$bytes": "AAE="}`,
`{"$float": "nan"}`, or a codec extension by its name, such as `{"$message": [...]}`.
"""

import math
from base64 import b64decode, b64encode
from typing import Any

from msgspec import msgpack

from tracer.recording.codec import Tag

_OPAQUE = (Tag.TEXT, Tag.ODD_TEXT)
"""Extensions whose body is not MessagePack."""


def to_json(packed: bytes) -> Any:
    return _spell(msgpack.decode(packed))


def from_json(value: Any) -> bytes:
    """Raises ValueError where `value` is not something that `to_json` returns."""
    try:
        return msgpack.encode(_read(value))
    except (TypeError, KeyError, OverflowError, RecursionError) as error:
        raise ValueError(f"a value is malformed ({type(error).__name__})") from error


def _is_tagged(value: dict[str, Any]) -> bool:
    return len(value) == 1 and next(iter(value)).startswith("$")


def _spell(value: Any) -> Any:
    match value:
        case list():
            return [_spell(item) for item in value]
        case dict():
            items = {key: _spell(item) for key, item in value.items()}
            return {"$object": items} if _is_tagged(items) else items
        case bytes():
            return {"$bytes": b64encode(value).decode()}
        case float() if not math.isfinite(value):
            return {"$float": str(value)}
        case msgpack.Ext():
            tag = Tag(value.code)
            body = b64encode(value.data).decode() if tag in _OPAQUE else to_json(bytes(value.data))
            return {f"${tag.name.lower()}": body}
    return value


def _read(value: Any) -> Any:
    if isinstance(value, list):
        return [_read(item) for item in value]
    if not isinstance(value, dict):
        return value
    if not _is_tagged(value):
        return {key: _read(item) for key, item in value.items()}
    [(name, body)] = value.items()
    if name == "$object":
        return {key: _read(item) for key, item in dict(body).items()}
    if name == "$bytes":
        return b64decode(body, validate=True)
    if name == "$float":
        return float(body)
    tag = Tag[name[1:].upper()]
    data = b64decode(body, validate=True) if tag in _OPAQUE else msgpack.encode(_read(body))
    return msgpack.Ext(tag.value, data)
