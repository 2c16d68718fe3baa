"""A thread's content as it may be shown. Pages analyse recordings that read from this."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from tracer.analysis.privacy.hold import HELD
from tracer.analysis.privacy.masks import Masks
from tracer.analysis.privacy.spelling import displayable
from tracer.recording.contents import Contents, Messages, Snapshot
from tracer.recording.values import UNREADABLE, Cut, Digest, Instance, Message

WITHHELD = "‹withheld: this thread could not be masked›"


class MaskedContents(Contents):
    """Has the digests of `raw`, and values that are masked and hold no unprintable character.

    `fetch` finds nothing, so no blob can be read through this object.
    """

    def __init__(self, raw: Contents, masks: Masks, held: Collection[Digest] = ()) -> None:
        super().__init__(lambda digest: None)
        self._raw = raw
        self._masks = masks
        self._held = held

    def value(self, digest: Digest) -> Any:
        if digest not in self._values:
            self._values[digest] = self._shown(digest)
        return self._values[digest]

    def message_digests(self, digest: Digest) -> list[Digest] | None:
        return self._raw.message_digests(digest)

    def _shown(self, digest: Digest) -> Any:
        if (messages := self.message_digests(digest)) is not None:
            return Messages(map(self._message, messages))
        value = self._raw.value(digest)
        if isinstance(value, Snapshot):
            return Snapshot(digest, value.digests, self)
        if self._masks.incomplete:
            value = _withheld(value, WITHHELD)
        elif digest in self._held:
            value = _withheld(value, HELD)
        elif self._masks.leaves_alone(digest, value):
            return value
        return _displayable(self._masks.value(value))

    def _message(self, digest: Digest) -> Message:
        value = self.value(digest) if self._raw.message_digests(digest) is None else UNREADABLE
        if isinstance(value, Message):
            return value
        return Message("chat", value if isinstance(value, Cut) else UNREADABLE, digest=digest)


def _displayable(value: Any) -> Any:
    """Keys and ids too, since a page shows those as well."""
    if isinstance(value, str):
        return displayable(value)
    if isinstance(value, dict):
        return dict(map(_displayable, value.items()))
    if isinstance(value, list | tuple | set | frozenset):
        return type(value)(map(_displayable, value))
    if isinstance(value, Message):
        return Message(*(_displayable(getattr(value, name)) for name in Message.__slots__))
    if isinstance(value, Instance):
        return Instance(value.type, _displayable(value.fields))
    return value


def _withheld(value: Any, notice: str) -> Any:
    """The shape of a value, without its text or its long numbers."""
    if isinstance(value, Message):
        calls = [{**call, "args": _withheld(call.get("args"), notice)} for call in value.tool_calls]
        return replace(value, content=value.content and notice, tool_calls=calls, extra={})
    if isinstance(value, dict):
        return {key: _withheld(item, notice) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return type(value)(_withheld(item, notice) for item in value)
    if isinstance(value, Instance):
        return Instance(value.type, _withheld(value.fields, notice))
    is_small = isinstance(value, int | float) and abs(value) < 1000
    return value if not value or is_small or isinstance(value, Cut) else notice
