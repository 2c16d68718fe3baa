"""One change that a span made, and the words for it."""

import json
from pprint import pformat
from typing import Any, Literal

from msgspec import Struct

from tracer.analysis import worddiff, wording
from tracer.recording.values import Cut, Message

Direction = Literal["in", "out", "state"]
Op = Literal["added", "removed", "edited", "moved", "hidden"]

_ROLES = {"human": "user message", "ai": "AI message", "tool": "tool result"}
_FIELDS = {
    "system": "system prompt",
    "name": "tool name",
    "args": "tool arguments",
    "id": "tool call id",
    "settings": "model settings",
}
_BOOKKEEPING = frozenset({"pii_input_fingerprints"})


class Change(Struct, frozen=True):
    """A message, a state key, or a field of a request or response, before and after."""

    direction: Direction
    """Into a wrap hook's handler, out of a wrap hook, or to the agent's state."""
    field: str
    """`messages` (a change each), a state key, or a field as `recording.events` names it."""
    op: Op
    """`hidden`: a policy dropped the payload, so only the fact of the change is known."""
    before: Any = None
    after: Any = None
    attempt: int = 0
    """The call of the handler, from 1; 0 where the change belongs to none."""
    places: tuple[int | None, int | None] = (None, None)
    """A message's index before and after. For hidden messages: how many before and after."""
    in_place: bool = False

    @property
    def is_message(self) -> bool:
        """Whether `before` and `after` are each a `Message` or None."""
        return self.field == "messages" and self.op != "hidden"

    @property
    def is_bookkeeping(self) -> bool:
        """PIIMiddleware notes each message that it has read, also when it redacts nothing."""
        return self.direction == "state" and self.field in _BOOKKEEPING

    @property
    def subject(self) -> str:
        """What was changed: `user message 3`, `system prompt`, `state key calls`."""
        if self.is_message:
            role = (self.after or self.before).role
            place = self.places[1] if self.places[0] is None else self.places[0]
            number = "" if place is None or self.direction == "out" else f" {place + 1}"
            return _ROLES.get(role, f"{role} message") + number
        return field_name(self.field, self.direction)

    @property
    def title(self) -> str:
        """The change as a heading. It holds names and counts, and no payload text."""
        if self.op == "hidden":
            old, new = self.places
            return f"Changed {self.subject}" + (f": {old} → {new}" if old != new else "")
        if self.direction == "in" and self.field in ("model", "name"):
            old_name, new_name = name_of(self.before), name_of(self.after)
            if old_name != new_name:
                return f"Switched the {self.field.replace('name', 'tool')}: {old_name} → {new_name}"
        if self.direction == "in" and self.field == "tools":
            gone, new_tools = self.tool_names
            parts = [f"removed {wording.listed(gone)}"] if gone else []
            parts += [f"added {wording.listed(new_tools)}"] if new_tools else []
            return f"Tools: {'; '.join(parts)}" if parts else "Changed the tools' definitions"
        verb = "Changed" if self.op == "edited" and not self.is_message else self.op.capitalize()
        return f"{verb} {self.subject}"

    @property
    def tool_names(self) -> tuple[list[str], list[str]]:
        """For a change of `tools`: the names that were removed, and those that were added."""
        old, new = (
            [name_of(tool) for tool in tools] if isinstance(tools, list) else []
            for tools in (self.before, self.after)
        )
        return [name for name in old if name not in new], [name for name in new if name not in old]

    @property
    def pieces(self) -> list[worddiff.Piece]:
        """The word diff. Where two messages read alike, it is of their other fields."""
        old, new = as_text(self.before), as_text(self.after)
        if old == new and self.op == "edited" and self.is_message:
            old, new = as_text(_details(self.before)), as_text(_details(self.after))
        return worddiff.diff(old, new)


def field_name(field: str, direction: Direction = "in") -> str:
    key = field.removeprefix("state.")
    if key != "messages" and (direction == "state" or key != field):
        return f"state key {key}"
    return _FIELDS.get(key, key.replace("_", " "))


def name_of(value: Any) -> str:
    """The name of a recorded model or tool."""
    return str(value.get("name", "") if isinstance(value, dict) else value)


def as_text(value: Any, indent: int | None = 2) -> str:
    """A recorded value as people read it. A message is its text and its tool calls."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, Cut):
        return f"({value.reason})"
    if isinstance(value, Message):
        calls = [f"{name_of(call)}({as_text(call.get('args'), None)})" for call in value.tool_calls]
        text = as_text(value.content) if isinstance(value.content, Cut) else value.text
        return "\n".join(filter(None, [text, *calls]))
    try:
        return json.dumps(value, indent=indent, ensure_ascii=False, default=_plain)
    except (TypeError, ValueError):
        return pformat(value, sort_dicts=False)


def _plain(value: Any) -> Any:
    if isinstance(value, Cut | Message):
        return as_text(value)
    return getattr(value, "fields", None) or str(value)


def _details(message: Message) -> dict[str, Any]:
    fields = {
        "role": message.role,
        "name": message.name,
        "status": message.status,
        "content": None if isinstance(message.content, str) else message.content,
        "tool_calls": message.tool_calls,
        "tool_call_id": message.tool_call_id,
    }
    return {name: value for name, value in fields.items() if value} | message.extra
