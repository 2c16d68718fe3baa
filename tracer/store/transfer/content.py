"""A thread's content as it stands in a file: copied out of a `Contents`, and back into blobs."""

from typing import Any

from msgspec import Struct, field

from tracer.recording import blobs, codec
from tracer.recording.contents import Contents, Snapshot
from tracer.recording.values import UNREADABLE, Digest
from tracer.store.transfer import notation


class Content(Struct, forbid_unknown_fields=True):
    """The four kinds of blob, each by its digest."""

    texts: dict[Digest, str] = field(default_factory=dict)
    values: dict[Digest, Any] = field(default_factory=dict)
    lists: dict[Digest, blobs.Delta] = field(default_factory=dict)
    snapshots: dict[Digest, dict[str, Digest]] = field(default_factory=dict)

    def as_blobs(self) -> dict[Digest, bytes]:
        return {
            **{key: blobs.TEXT + codec.to_utf8(text) for key, text in self.texts.items()},
            **{key: blobs.VALUE + notation.from_json(each) for key, each in self.values.items()},
            **{key: blobs.list_blob(delta) for key, delta in self.lists.items()},
            **{key: blobs.snapshot_blob(fields) for key, fields in self.snapshots.items()},
        }


class _Packer(codec.Packer):
    __slots__ = ("texts",)

    def __init__(self, texts: dict[Digest, str]) -> None:
        super().__init__()
        self.texts = texts

    def text(self, text: str) -> Any:
        plain = super().text(text)
        if len(text) < codec.LONG_TEXT or plain is not text:
            return plain
        digest = blobs.digest_of(blobs.TEXT + text.encode())
        self.texts[digest] = text
        return self.reference(digest)


class Copier:
    """Copies what a `Contents` shows, under digests of the copy.

    The digest of a raw value must not leave with its masked form: it would confirm a guess.
    """

    def __init__(self) -> None:
        self.content = Content()
        self._source = Contents(lambda _: None)
        self._copies: dict[Digest, Digest] = {}
        self._last_list: tuple[Digest | None, list[Digest]] = (None, [])

    def read_from(self, source: Contents) -> None:
        if source is not self._source:
            self._source, self._copies = source, {}

    def snapshot(self, digest: Digest) -> Digest | None:
        snapshot = self._source.snapshot(digest)
        if snapshot is None:
            return None
        fields = {name: self._field(each) for name, each in snapshot.digests.items()}
        copy = blobs.digest_of(blobs.snapshot_blob(fields))
        self.content.snapshots[copy] = fields
        return copy

    def _field(self, digest: Digest) -> Digest:
        if digest not in self._copies:
            messages = self._source.message_digests(digest)
            self._copies[digest] = self._value(digest) if messages is None else self._list(messages)
        return self._copies[digest]

    def _list(self, originals: list[Digest]) -> Digest:
        messages = [self._copies.get(each) or self._value(each) for each in originals]
        copy = blobs.list_digest(messages)
        if copy not in self.content.lists:
            base, earlier = self._last_list
            if len(messages) * 2 < len(
                earlier
            ):  # An update or a reply: the history is a better base.
                self.content.lists[copy] = blobs.Delta(None, [*messages])
            else:
                self.content.lists[copy] = blobs.Delta(base, blobs.pieces_from(earlier, messages))
                self._last_list = (copy, messages)
        return copy

    def _value(self, digest: Digest) -> Digest:
        value = self._source.value(digest)
        packed = _Packer(self.content.texts).pack(UNREADABLE if type(value) is Snapshot else value)
        copy = self._copies[digest] = blobs.digest_of(blobs.VALUE + packed)
        self.content.values[copy] = notation.to_json(packed)
        return copy
