"""What a process remembers of one thread, so that its cost follows what is new.

Taking a snapshot sends nothing, so what a policy hides can be compared without leaving the process.
"""

import threading
from collections.abc import Mapping, Sequence
from operator import is_
from typing import Any

from langchain_core.messages import BaseMessage

from tracer import limits
from tracer.capture.convert import as_messages
from tracer.capture.publisher import Publisher
from tracer.capture.shadows import NEVER, common_prefix, matches
from tracer.capture.versions import Anonymizer, Listed, Taken, Version, version_of
from tracer.capture.watch import Reader, Watch
from tracer.recording.codec import IMMUTABLE

Readers = Mapping[str, Reader]
"""For some fields, what is recorded in the place of the live value."""
Versions = dict[object, list[Version]]
"""The latest versions of each message, by its id, and of each field, by its name and class."""

MESSAGE_LISTS: Readers = dict.fromkeys(
    ("messages", "state.messages", "update.messages"), as_messages
)
_STEADY = frozenset({"model", "system", "tools", "settings", "arguments", "response_format"})
"""Every thread of an agent begins with the same values in these fields."""
_SEQUENCES = (list, tuple)
_VERSIONS = 3
"""How many versions of one message or field are kept: hooks often alternate between two."""


class ThreadMemory:
    """Hold `lock` while taking a snapshot."""

    def __init__(self, steady: Versions, anonymizer: Anonymizer | None) -> None:
        self.lock = threading.RLock()
        self.publisher = Publisher()
        self.size = 0
        self._floor = 0
        self._steady = steady
        self._anonymizer = anonymizer
        self._versions: Versions = {}
        self._history = Listed([], [])
        """The messages of the state, which most lists begin with."""
        self.let_go()

    def let_go(self, earlier: Watch | None = None) -> None:
        """Hold and trust no live object, but for the constants of an earlier watch."""
        self.watch = Watch(earlier)
        """What was taken under it holds for as long as it is the current one."""
        self._trusted: list[Any] = []
        """The history's live messages, while they are watched."""

    def is_bloated(self) -> bool:
        """Asked between runs: whether it holds far more than the first of them needed."""
        self._floor = self._floor or self.size
        return self.size > max(limits.REMEMBERED_BYTES, 2 * self._floor)

    def check(self, messages_too: bool) -> None:
        """Notice changes in place. Messages cost most, so ask only after the program's code ran."""
        if not self.watch.holds(messages_too):
            self.let_go()

    def take(
        self, fields: Mapping[str, Any], watched: bool = False, readers: Readers = MESSAGE_LISTS
    ) -> Taken:
        """The fields as of the last check. `watched` says that they will be looked at again."""
        watch = self.watch
        key = (*fields, *map(id, fields.values()), id(readers))
        if (taken := watch.taken.get(key)) is None:
            taken, known = Taken(), watch.known
            taken.fields = found = {}
            for name, value in fields.items():
                reader = readers.get(name)
                found[name] = known.get((reader, id(value))) or self._look(
                    name, value, reader, watch if watched else None
                )
            if isinstance(messages := fields.get("messages"), _SEQUENCES):
                taken.messages = len(messages)
            if watched:
                watch.taken[key] = taken
        return taken

    def take_state(self, state: Mapping[str, Any]) -> Taken:
        """Take the graph's own state, whose messages become the history."""
        trusted, live = self._trusted, state.get("messages")
        self.let_go(self.watch)
        if type(live) is list and (history := self._messages(live, same := _same(trusted, live))):
            _share_texts(history.shadows[same:], live[same:])
            self._history, self._trusted = history, [*live]
            self.watch.add_objects(live, vars, history.shadows)
            self.watch.add_value(live, self._trusted)
            self.watch.known[as_messages, id(live)] = history
        taken = self.take(state, True)
        taken.is_state = True
        return taken

    def _look(
        self, name: str, value: Any, reader: Reader | None, watch: Watch | None
    ) -> Version | Listed:
        if reader is as_messages:
            found = self._listed(name, value, watch)
        else:
            read = reader(value) if reader else value
            key, kind = name.rpartition(".")[2], type(read)  # A state key has several prefixes.
            found = self._version((key, kind), read, read, key in _STEADY or kind is bool)
            if reader is None and kind in IMMUTABLE:
                self.watch.add_constant(value, found)
            elif watch and reader:
                watch.add_objects([value], reader, [found.shadow])
            elif watch:
                watch.add_value(value, found.shadow)
        if watch:
            watch.known[reader, id(value)] = found
        return found

    def _listed(self, name: str, value: Any, watch: Watch | None) -> Version | Listed:
        """A field that should hold a list of messages, in any spelling."""
        if type(value) in _SEQUENCES:
            same = _same(self._trusted, value)
            if listed := self._messages(value, same):
                if watch:
                    watch.add_value(value, value[:])
                    watch.add_objects(value[same:], vars, listed.shadows[same:])
                return listed
            if listed := self._messages(as_messages([*value]), 0):
                if watch:
                    watch.add_value(value, NEVER)
                return listed
        return self._look(name, value, None, watch)

    def _messages(self, live: Sequence[Any], same: int) -> Listed | None:
        """None if the list holds anything but messages. The first `same` are the history's."""
        history = self._history
        if same < len(history.messages):
            try:
                attributes = [*map(vars, live[same:])]
            except TypeError:
                return None
            rest = history.shadows[same:]
            same += len(rest) if matches(rest, attributes) else common_prefix(rest, attributes)
        if same == len(live) == len(history.messages):
            return history
        listed = Listed(history.shadows[:same], history.messages[:same])
        for message in live[same:]:
            if not isinstance(message, BaseMessage):
                return None
            version = self._version(message.id, message, message.__dict__)
            listed.shadows.append(version.shadow)
            listed.messages.append(version)
        return listed

    def _version(self, slot: object, value: Any, live: Any, steady: bool = False) -> Version:
        """The version whose shadow equals `live`, or else a new one."""
        table = self._steady if steady else self._versions
        versions = table.get(slot, ())
        for version in versions:
            if matches(version.shadow, live):
                return version
        earlier = versions[0] if versions else None
        if (version := version_of(value, live, earlier, self._anonymizer)) is earlier:
            return version
        version.shared = steady
        self.size += version.size
        table[slot] = [version, *versions[: (4 * _VERSIONS if steady else _VERSIONS) - 1]]
        return version


def _share_texts(shadows: list[Any], messages: list[Any]) -> None:
    """A checkpoint gives each run new copies of the texts, and only the same one compares fast."""
    for shadow, message in zip(shadows, messages, strict=True):
        if shadow is not NEVER:
            for key, value in message.__dict__.items():
                if type(value) is str:
                    shadow[key] = value


def _same(trusted: list[Any], live: Sequence[Any]) -> int:
    """How many of the first messages are the very same objects."""
    return [*map(is_, trusted, live), False].index(False)
