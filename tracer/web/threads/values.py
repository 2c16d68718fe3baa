"""Recorded values as JSON."""

import math
import sys
from collections.abc import Mapping
from typing import Any

from tracer import limits
from tracer.errors import TooLargeError
from tracer.recording.values import Cut, Digest, Instance, Message
from tracer.web.rendering.values import spell

_TOO_LONG = 10**sys.int_info.default_max_str_digits
"""Python neither writes nor reads such an integer in decimal."""


class Values:
    """Converts the values of one reply. Each distinct message is converted once.

    It is written out wherever it occurs, though, so a long thread's payloads can outgrow memory.
    """

    def __init__(self) -> None:
        self._messages: dict[Digest, tuple[dict[str, Any], int]] = {}
        self._size = 0

    def json(self, value: Any) -> Any:
        """What JSON has no form for becomes text, as the pages spell it."""
        self._grow(len(value) if isinstance(value, str) else 1)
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
            converted, size = self._messages[message.digest]
            self._grow(size)
            return converted
        before = self._size
        names = ("id", "name", "tool_calls", "tool_call_id", "status")
        given = {name: value for name in names if (value := getattr(message, name))}
        fields = {"role": message.role, "content": message.content, **given}
        converted = dict(self.json(fields | message.extra | fields))
        if message.digest:
            self._messages[message.digest] = converted, self._size - before
        return converted

    def _grow(self, size: int) -> None:
        self._size += size
        if self._size > limits.REPLY_BYTES:
            raise TooLargeError(
                f"These payloads add up to over {limits.REPLY_BYTES // limits.MIB} MiB. "
                "Ask for one run or span at a time, or export the thread."
            )


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "".join(text for _, text in spell(value, None))
