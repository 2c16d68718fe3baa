"""Keeps the masks of a family: an original thread and all its replays share one set."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import msgspec
from django.conf import settings
from django.db import transaction

from tracer import limits
from tracer.analysis.privacy.masks import Masks, Secret
from tracer.recording.codec import from_utf8, to_utf8
from tracer.store import threads
from tracer.store.bookmarks import Bookmark
from tracer.store.cache import Lru
from tracer.store.models import Thread
from tracer.store.sealing import seal, unseal

_decode = msgspec.msgpack.Decoder(list[tuple[bytes, str, int]]).decode


class _Kept(NamedTuple):
    stored: bytes
    """The sealed secrets that the masks agree with."""
    masks: Masks
    bookmarks: dict[str, Bookmark]
    size: int


_learning: Lru[bytes, _Kept] = Lru(limits.CONTENT_CACHE_BYTES // 4, least=64 * 1024)


def of(original: Thread) -> Masks:
    return Masks(secrets_of(original), settings.TRACER_PATTERNS)


def current(thread: Thread) -> Masks:
    """The masks as they stand. Read runs first: these then cover all that the runs hold."""
    return of(threads.get(thread.family))


def secrets_of(original: Thread) -> list[Secret]:
    stored = _decode(unseal(original, original.secrets)) if original.secrets else []
    return [Secret(from_utf8(value), kind, number) for value, kind, number in stored]


def set_secrets(original: Thread, secrets: Iterable[Secret]) -> None:
    """The caller holds the thread's lock, and saves it."""
    stored = [(to_utf8(each.value), each.type, each.number) for each in secrets]
    original.secrets = seal(original, msgspec.msgpack.encode(stored))


class Learner:
    """The masks of a locked family, for one transaction.

    Masks remember what they have read, so they are kept between batches: but only after a commit,
    and only while no other process has changed the secrets.
    """

    def __init__(self, original: Thread) -> None:
        self.original = original
        kept = _learning.take(bytes(original.key))
        if kept is None or kept.stored != bytes(original.secrets):
            kept = _Kept(b"", of(original), {}, 0)
        self.masks, self.size = kept.masks, kept.size
        self.bookmarks = kept.bookmarks
        """How far these masks have read each live run, by its id."""
        self._known = len(self.masks.secrets)

    @property
    def new(self) -> list[Secret]:
        return self.masks.secrets[self._known :]

    def finish(self) -> None:
        """Put the new secrets in the original's row, which the caller saves."""
        if self.new:
            set_secrets(self.original, self.masks.secrets)
        kept = _Kept(bytes(self.original.secrets), self.masks, self.bookmarks, self.size)
        transaction.on_commit(partial(_learning.put, bytes(self.original.key), kept, self.size))
