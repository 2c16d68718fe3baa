"""What a process remembers of one thread, so that its cost follows what is new.

Taking a value gives its digest and sends nothing, so what a policy hides can be compared without
leaving the process.
"""

import threading
from collections.abc import Collection, Mapping
from functools import lru_cache
from operator import is_
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage

from tracer import limits
from tracer.capture.convert import as_messages
from tracer.capture.packing import Packings
from tracer.capture.publisher import Publisher
from tracer.capture.shadows import common_prefix, matches
from tracer.recording.codec import IMMUTABLE
from tracer.recording.values import WITHHELD, Digest

Taken = dict[str, Digest]
"""The fields of a snapshot, each with its digest."""

_MESSAGE_LISTS = frozenset({"messages", "state.messages", "update.messages"})
_VERSIONS = 3
"""How many versions of one message or field are kept: hooks often alternate between two."""
_ENTRY_BYTES = 1500
"""Roughly what remembering a value costs, beside its text."""


class _History(NamedTuple):
    shadows: list[Any]
    digests: list[Digest]
    digest: Digest


class ThreadMemory:
    """Hold `lock` from taking a snapshot until its event is queued, so blobs precede their use."""

    def __init__(self, packings: Packings) -> None:
        self.lock = threading.RLock()
        self._packings = packings
        self.forget()

    def forget(self) -> None:
        """Start again, so that whatever is used from now on is sent anew."""
        self.size = 0
        self._floor = 0
        self.publisher = Publisher()
        self._versions: dict[Any, list[tuple[Any, Digest]]] = {}
        self._scalars: dict[str, tuple[Any, Digest]] = {}
        self._history = _History([], [], self.publisher.hold_list([]))
        self._checked: dict[int, tuple[list[Any], Digest]] = {}

    def is_bloated(self) -> bool:
        """Asked between runs: whether it holds far more than the first of them needed."""
        self._floor = self._floor or self.size
        return self.size > max(limits.REMEMBERED_BYTES, 2 * self._floor)

    def touch(self) -> None:
        """The program's own code has run, so any message may have been changed in place."""
        self._checked = {}

    def touch_reply(self) -> None:
        """Only the newest message may have been."""
        self._checked.pop(1, None)

    def take(self, fields: Mapping[str, Any]) -> Taken:
        taken, scalars = {}, self._scalars
        for name, value in fields.items():
            kind = type(value)
            if kind in IMMUTABLE:
                key = _key(name)
                if (known := scalars.get(key)) is None or known[0] is not value:
                    known = scalars[key] = (value, self._version((key, kind), value, value)[1])
                taken[name] = known[1]
            elif name in _MESSAGE_LISTS and kind in (list, tuple):
                listed = self._messages(value) or self._messages(as_messages([*value]))
                taken[name] = listed or self._version((name, kind), value, value)[1]
            else:
                taken[name] = self._version((_key(name), kind), value, value)[1]
        return taken

    def publish(self, taken: Taken, withheld: Collection[str] = (), state: bool = False) -> Digest:
        """Release a snapshot, leaving out the fields that `withheld` names."""
        if withheld:
            taken = taken | self.take({name: WITHHELD for name in taken if name in withheld})
        return self.publisher.publish(taken, state)

    def _version(self, slot: Any, value: Any, live: Any) -> tuple[Any, Digest]:
        """The shadow that equals `live` and its digest; else `value` is packed as a new version."""
        versions = self._versions.get(slot, ())
        for version in versions:
            if matches(version[0], live):
                return version
        shadow, packed = self._packings.of(slot, value, live)
        if self.publisher.hold_value(packed.digest, packed.blobs):
            self.size += _ENTRY_BYTES + sum(map(len, packed.blobs.values()))
        version = (shadow, packed.digest)
        self._versions[slot] = [version, *versions[: _VERSIONS - 1]]
        return version

    def _messages(self, live: list[Any]) -> Digest | None:
        """None if the list holds anything but messages."""
        checked = self._checked.get(len(live))
        if checked and all(map(is_, checked[0], live)):
            return checked[1]
        history = self._history
        # What is at the start of a list that was checked since the last touch is unchanged.
        checked = self._checked.get(len(history.digests))
        same = 0
        if checked and checked[1] is history.digest:
            same = [*map(is_, checked[0], live), False].index(False)
        try:
            attributes = list(map(vars, live[same:]))
        except TypeError:
            return None
        if not matches(rest := history.shadows[same:], attributes):
            same += common_prefix(rest, attributes)
            shadows, digests = history.shadows[:same], history.digests[:same]
            for message in live[same:]:
                if not isinstance(message, BaseMessage):
                    return None
                shadow, digest = self._version(message.id, message, vars(message))
                shadows.append(shadow)
                digests.append(digest)
            history = _History(shadows, digests, self.publisher.hold_list(digests))
            if len(live) > 2 or len(live) >= len(self._history.digests):
                self._history = history  # A reply or two alone must not push the history out.
        self._checked[len(live)] = ([*live], history.digest)
        return history.digest


@lru_cache(maxsize=1024)
def _key(name: str) -> str:
    """A state key is the same value under any prefix."""
    return name.rpartition(".")[2]


def differing(before: Taken, after: Taken) -> tuple[str, ...]:
    """The names of the fields that differ."""
    if before == after:
        return ()
    return tuple(name for name in before | after if before.get(name) != after.get(name))
