"""When two recorded things count as the same: by what they say, whatever their ids and metadata."""

from hashlib import blake2b
from typing import Any

from tracer.analysis.history import History
from tracer.recording.contents import Snapshot
from tracer.recording.values import Digest, Instance, Message

Identity = bytes

_BLOCK_IDS = frozenset({"id", "index", "call_id", "tool_use_id"})


def identity_of(value: Any) -> Identity:
    return _hashed(ascii(_canonical(value)).encode())


class Identities:
    """The identities of one thread's content, each worked out once."""

    def __init__(self) -> None:
        self._known: dict[Digest, Identity] = {}

    def message(self, message: Message) -> Identity:
        if not message.digest:
            return identity_of(message)
        if message.digest not in self._known:
            self._known[message.digest] = identity_of(message)
        return self._known[message.digest]

    def messages(self, snapshot: Snapshot | None, name: str = "messages") -> list[Identity]:
        """Only the messages that are new to this thread are read."""
        history, known = History.of(snapshot, name), self._known.get
        return [known(key) or self.message(history[at]) for at, key in enumerate(history.digests)]

    def field(self, snapshot: Snapshot | None, name: str) -> Identity:
        """The identity of one field, which is empty where the field is absent."""
        if snapshot is None or name not in snapshot:
            return b""
        digest = snapshot.digests[name]
        if digest not in self._known:
            is_list = snapshot.contents.message_digests(digest) is not None
            self._known[digest] = (
                _hashed(b"".join(self.messages(snapshot, name)))
                if is_list
                else identity_of(snapshot[name])
            )
        return self._known[digest]

    def request(self, snapshot: Snapshot) -> dict[str, Identity]:
        """Each field that a model or tool was sent. A tool call's id is not part of it."""
        return {name: self.field(snapshot, name) for name in sorted(snapshot) if name != "id"}


def _hashed(data: bytes) -> Identity:
    return blake2b(data, digest_size=16).digest()


def _canonical(value: Any) -> Any:
    if isinstance(value, Message):
        calls = [(call.get("name"), call.get("args")) for call in value.tool_calls]
        failed = value.status == "error"
        name = None if value.role == "ai" else value.name  # LangChain signs replies as the agent.
        said = (value.role, _without_ids(value.content), name, calls, failed)
        return ("message", _canonical(said))
    if isinstance(value, Instance):
        # The module is left out: a program knows as `__main__` what a worker imports by name.
        return ("instance", value.type.rpartition(".")[2], _canonical(value.fields))
    if isinstance(value, dict):
        return {key: _canonical(value[key]) for key in sorted(value, key=ascii)}
    if isinstance(value, set | frozenset):
        return ("set", sorted(ascii(_canonical(each)) for each in value))
    if isinstance(value, list | tuple):
        return [_canonical(each) for each in value]
    return value


def _without_ids(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    return [
        {key: part for key, part in block.items() if key not in _BLOCK_IDS}
        if isinstance(block, dict)
        else block
        for block in content
    ]
