"""Recorded values as JSON."""

import math
import sys
from collections.abc import Mapping
from typing import Any

from tracer.recording.values import Cut, Digest, Instance, Message
from tracer.web.rendering.values import spell

_TOO_LONG = 10**sys.int_info.default_max_str_digits
"""Python neither writes nor reads such an integer in decimal."""


class Values:
    """Converts the values of one thread. Each distinct message is converted once."""

    def __init__(self) -> None:
        self._messages: dict[Digest, dict[str, Any]] = {}

    def json(self, value: Any) -> Any:
        """What JSON has no form for becomes text, as the pages spell it."""
        if value is None or isinstance(value, str):
            return value
        if isinstance(value, Message):
            return self.message(value)
        if isinstance(value, Mapping):
            return {_text(key): self.json(item) for key, item in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            return [self.json(item) for item in value]
        if isinstance(value, Instance):
            return {"$type": value.type, **self.json(value.fields)}
        if isinstance(value, Cut):
            return {"$cut": value.reason}
        if isinstance(value, int) and abs(value) < _TOO_LONG:
            return value
        return value if isinstance(value, float) and math.isfinite(value) else _text(value)

    def message(self, message: Message) -> dict[str, Any]:
        if message.digest in self._messages:
            return self._messages[message.digest]
        names = ("id", "name", "tool_calls", "tool_call_id", "status")
        given = {name: value for name in names if (value := getattr(message, name))}
        fields = {"role": message.role, "content": message.content, **given}
        converted: dict[str, Any] = self.json(fields | message.extra | fields)
        if message.digest:
            self._messages[message.digest] = converted
        return converted


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "".join(text for _, text in spell(value, None))
