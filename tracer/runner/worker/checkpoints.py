"""A thread's LangGraph checkpoints: in memory during a run, and as bytes between runs."""

from collections.abc import Mapping
from typing import Any

import msgspec
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import ChannelVersions, empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from tracer.capture.packing import freeze
from tracer.recording import codec
from tracer.runner.worker.reviving import revive

_RECORDED = "tracer"


class _Serializer(JsonPlusSerializer):
    """An agent that ran without a checkpointer may hold what LangGraph refuses, such as 2**64."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        try:
            return super().dumps_typed(obj)
        except TypeError:
            return _RECORDED, codec.pack(freeze(obj))

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        return revive(codec.unpack(data[1])) if data[0] == _RECORDED else super().loads_typed(data)


class Checkpoints(InMemorySaver):
    def __init__(self, dumped: bytes = b"") -> None:
        super().__init__(serde=_Serializer(allowed_msgpack_modules=True))
        if dumped:
            storage, writes, blobs, transcripts, entries = _tuples(msgspec.msgpack.decode(dumped))
            for thread, namespace, saved in storage:
                self.storage[thread][namespace].update(saved)
            self.writes.update(writes)
            self.blobs.update(blobs)
            self.transcripts.update(transcripts)
            self.transcript_entries.update(entries)

    def dump(self) -> bytes:
        """All but the superseded values of channels, which would make a thread's size quadratic."""
        newest = {key[:3]: key for key, (kind, _) in self.blobs.items() if kind != "empty"}
        blobs = {
            key: blob
            for key, blob in self.blobs.items()
            if blob[0] == "empty" or newest[key[:3]] == key
        }
        storage = [
            (thread, *each) for thread, rest in self.storage.items() for each in rest.items()
        ]
        tables = [dict(self.writes), blobs, dict(self.transcripts), dict(self.transcript_entries)]
        return msgspec.msgpack.encode([storage, *tables])

    def seed(self, config: RunnableConfig, state: Mapping[str, Any]) -> None:
        """Start from a state exactly as it is: `update_state` would put it through the reducers."""
        versions: ChannelVersions = dict.fromkeys(state, self.get_next_version(None, None))
        checkpoint = empty_checkpoint()
        checkpoint["channel_values"], checkpoint["channel_versions"] = dict(state), versions
        place: RunnableConfig = {"configurable": {**config["configurable"], "checkpoint_ns": ""}}
        self.put(place, checkpoint, {"source": "update", "step": 0, "parents": {}}, versions)


def _tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tuples(item) for key, item in value.items()}
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
