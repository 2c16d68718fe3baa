"""Pairs each text that a hook passed on with the text that it was given."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from rapidfuzz import fuzz

from tracer.analysis.history import History
from tracer.analysis.privacy import walk
from tracer.recording.contents import Contents, Snapshot
from tracer.recording.spans import Attempt
from tracer.recording.values import Digest, Instance, Message

_MESSAGE_FIELDS = {
    "human": "user message",
    "ai": "reply",
    "tool": "tool result",
    "system": "system prompt",
}
_FIELDS = {"args": "tool arguments", "structured_response": "structured response"}
MESSAGE_FIELDS = frozenset({*_MESSAGE_FIELDS.values(), "message"})
CONTENT_FIELDS = frozenset({*MESSAGE_FIELDS, *_FIELDS.values()})
"""Any other field is a key of the state."""
_NOT_CONTENT = frozenset({"model", "tools", "tool_choice", "response_format", "settings", "id"})
_UPDATE = "update.messages"
_CANDIDATES = 8
"""A message that has no earlier id is compared with this many of the latest."""


class Pair(NamedTuple):
    field: str
    before: str
    after: str
    is_copy: bool
    """The two are paired by likeness, not by a message's id or a field's name."""


def field_name(name: str, value: Any = None) -> str:
    """A field as a reviewer would call it."""
    if isinstance(value, Message):
        return _MESSAGE_FIELDS.get(value.role, "message")
    return _FIELDS.get(name) or name.removeprefix("state.").removeprefix("update.")


def snapshot_pairs(before: Snapshot | None, after: Snapshot | None) -> Iterator[Pair]:
    if before is None or after is None or before.digest == after.digest:
        return
    contents = before.contents
    for name, new in after.digests.items():
        old = before.digests.get(name)
        if old is None or old == new or name in _NOT_CONTENT:
            continue
        given = contents.message_digests(old)
        if given is None:
            value = before[name]
            yield from value_pairs(field_name(name, value), value, after[name], False)
        else:
            yield from message_pairs(contents, given, walk.pieces(contents, new))


def result_pairs(
    request: Snapshot | None, attempts: list[Attempt], result: Snapshot
) -> Iterator[Pair]:
    """What a wrap hook returned, with what any call of its handler returned or raised.

    Either may hold its messages in a `Command`, and the hook's may rewrite those of the state.
    """
    last = attempts[-1].response if attempts else None
    yield from snapshot_pairs(last, result)
    if len(attempts) == 1 and last is not None and last.digests.keys() == result.digests.keys():
        return
    contents, returned = result.contents, _replies(result)
    given = History.of(request, "state.messages").digests if _UPDATE in result else []
    given = given + [digest for attempt in attempts for digest in _replies(attempt.response)]
    yield from message_pairs(contents, given, returned)
    error = attempts[-1].end.error if attempts and attempts[-1].end else None
    if error and (detail := contents.snapshot(error.detail)):
        for message in _messages(contents, returned):
            yield from value_pairs("error", detail.get("message"), message.text, True)


def _replies(response: Snapshot | None) -> list[Digest]:
    return History.of(response).digests + History.of(response, _UPDATE).digests


def message_pairs(contents: Contents, before: list[Digest], after: list[Digest]) -> Iterator[Pair]:
    """Only new messages are read, and the earlier ones only as far back as their originals."""
    given, kept = set(before), set(after)
    new = _messages(contents, [digest for digest in after if digest not in given])
    new = [message for message in new if message.role != "remove"]
    if not new:
        return
    gone = _messages(
        contents, [digest for digest in before if digest not in kept][-len(after) * 4 :]
    )
    by_id = {message.id: message for message in gone if message.id}
    if any(message.id and message.id not in by_id for message in new):
        by_id = {message.id: message for message in _messages(contents, before) if message.id}
    in_step = [each.role for each in gone] == [each.role for each in new]
    latest = _messages(contents, before[-_CANDIDATES:])
    unchanged = {message.text for message in gone}
    for place, message in enumerate(new):
        original = by_id.get(message.id) if message.id else None
        is_copy = original is None
        if original is None and message.text and message.text in unchanged:
            continue
        if original is None:
            alike = gone if len(gone) * len(new) <= 10_000 else gone[place : place + _CANDIDATES]
            original = gone[place] if in_step else _most_alike(message, alike + latest)
        if original is not None:
            yield from value_pairs(field_name("", original), original, message, is_copy)


def _messages(contents: Contents, digests: list[Digest]) -> list[Message]:
    return [value for value in map(contents.value, digests) if isinstance(value, Message)]


def _most_alike(message: Message, candidates: list[Message]) -> Message | None:
    def likeness(other: Message) -> tuple[bool, float]:
        same_call = bool(message.tool_call_id) and other.tool_call_id == message.tool_call_id
        return same_call, fuzz.ratio(message.text[:500], other.text[:500])

    return max(reversed(candidates), key=likeness, default=None)


def value_pairs(field: str, old: Any, new: Any, is_copy: bool) -> Iterator[Pair]:
    if isinstance(old, Message) and isinstance(new, Message):
        if _blocks(old) == _blocks(new):
            yield from value_pairs(field, old.content, new.content, is_copy)
        else:
            yield from value_pairs(field, old.text, new.text, is_copy)
        for was, now in zip(old.tool_calls, new.tool_calls, strict=False):
            if was.get("id") == now.get("id"):
                yield from value_pairs(_FIELDS["args"], was.get("args"), now.get("args"), False)
        yield from value_pairs(field, old.extra.get("artifact"), new.extra.get("artifact"), is_copy)
    elif isinstance(old, Instance) and isinstance(new, Instance):
        yield from value_pairs(field, old.fields, new.fields, is_copy)
    elif isinstance(old, dict) and isinstance(new, dict):
        for key, item in old.items():
            if key in new and new[key] != item:
                yield from value_pairs(field, item, new[key], is_copy)
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple):
        if len(old) == len(new):
            for was, now in zip(old, new, strict=True):
                yield from value_pairs(field, was, now, is_copy)
    elif isinstance(new, str) and (text := walk.as_text(old)) and text != new:
        yield Pair(field, text, new, is_copy)


def laid_out_like(before: str, after: str) -> str:
    """JSON that a hook wrote anew, in the order, spacing and escapes of the tool's own result."""
    if before[:1] not in ("{", "[") or before[:1] != after[:1]:
        return after
    try:
        old, new = json.loads(before), json.loads(after)
        if json.dumps(old, ensure_ascii=False) == before:
            return json.dumps(_in_order(old, new), ensure_ascii=False)
    except (ValueError, RecursionError):
        pass
    return after


def _in_order(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: _in_order(old.get(key), new[key]) for key in old | new if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(_in_order, old, new))
    return new


def _blocks(message: Message) -> int | None:
    return len(message.content) if isinstance(message.content, list) else None
