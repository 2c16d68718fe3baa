"""The values that a recording holds.

A recorded value is made of Python's own scalars and containers, dates and times, `Decimal`,
`UUID`, and the three classes here. Reading one never imports or runs anything.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

Digest = bytes


@dataclass(frozen=True, slots=True)
class Cut:
    """Stands where something was not recorded, and says why."""

    reason: str


WITHHELD = Cut("withheld by a TracePolicy")
MISSING = Cut("never reached the server")
UNREADABLE = Cut("unreadable")


@dataclass(frozen=True, slots=True)
class Instance:
    """A dataclass, pydantic model, enum member or exception, as a class name and fields."""

    type: str
    fields: dict[str, Any] = field(hash=False)


@dataclass(slots=True)
class Message:
    """A chat message.

    `role` is LangChain's `type`: human, ai, system, tool, chat or remove. `extra` has the other
    fields that are not empty, such as `usage_metadata` and `artifact`.
    """

    role: str
    content: Any = ""
    id: str | None = None
    name: str | None = None
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    tool_call_id: str | None = None
    status: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    digest: Digest = field(default=b"", compare=False, repr=False)

    @property
    def text(self) -> str:
        """The text blocks of the content, joined."""
        if isinstance(self.content, str):
            return self.content
        blocks = self.content if isinstance(self.content, list) else []
        texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
        return "".join(text for text in texts if isinstance(text, str))


def leaves(value: Any) -> Iterator[Any]:
    """Yield every scalar and `Cut` in a recorded value, dictionary keys included."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending.extend(part for pair in reversed(item.items()) for part in reversed(pair))
        elif isinstance(item, list | tuple | set | frozenset):
            pending.extend(reversed(list(item)))
        elif isinstance(item, Message):
            pending += (item.extra, item.tool_call_id, item.id, item.name)
            pending += (item.tool_calls, item.content)
        elif isinstance(item, Instance):
            pending.append(item.fields)
        elif item is not None:
            yield item


def rewrite(value: Any, change: Callable[[str], Any]) -> Any:
    """A copy of a recorded value with each text changed. Keys, roles and message ids stay."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: rewrite(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return type(value)(rewrite(item, change) for item in value)
    if isinstance(value, Instance):
        return Instance(value.type, rewrite(value.fields, change))
    if isinstance(value, Message):
        content, name, extra = rewrite((value.content, value.name, value.extra), change)
        calls = [call | {"args": rewrite(call.get("args"), change)} for call in value.tool_calls]
        return replace(value, content=content, name=name, tool_calls=calls, extra=extra)
    return value
