"""A thread's blobs: small ones in packs that are read together, large ones apart.

Packs only ever gain blobs and higher numbers, so a process may remember what it has read and ask
for no more than the packs after it. That is right however many processes write.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import msgspec
from django.db import transaction
from django.db.models import Q

from tracer import limits
from tracer.recording.blobs import LIST, PATCH, TEXT, VALUE
from tracer.recording.contents import Contents
from tracer.recording.values import MISSING, Digest
from tracer.store import bulk, dialect, keys
from tracer.store.cache import Lru
from tracer.store.models import LargeBlob, Pack, Thread
from tracer.store.sealing import Sealed, seal, unseal

Blobs = dict[Digest, bytes | None]
"""None stands for a large blob."""

_LARGE = 32 * 1024
_MOST_LOOSE_PACKS = 64
_BYTES_AN_ENTRY = 150
_decode = msgspec.msgpack.Decoder(Blobs).decode


class _Read(NamedTuple):
    """The committed blobs of a thread, up to a pack's number."""

    blobs: Blobs
    number: int = 0
    size: int = 0


# By wrapped key, not id: a thread that is erased and recorded again starts with nothing.
_remembered: Lru[bytes, _Read] = Lru(limits.CONTENT_CACHE_BYTES, least=128 * 1024)
_large: Lru[tuple[bytes, Digest], bytes] = Lru(limits.CONTENT_CACHE_BYTES // 2)


class Shelf:
    """The blobs of one thread, as one request sees them."""

    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self.added = 0
        """The bytes of the blobs that `add` found to be new."""
        self.missed: set[Digest] = set()
        """What `fetch` was asked for in vain."""
        self._key = bytes(thread.key)
        read = _remembered.get(self._key) or _Read({})
        self._committed, self._number, self._size = read
        self._fresh: Blobs = {}
        """Not remembered yet, since the transaction may still fail."""
        self._unsaved: dict[Digest, bytes] = {}

    def fetch(self, digest: Digest) -> bytes | None:
        blob = self._fresh.get(digest) or self._committed.get(digest)
        if blob is None and digest in self:
            blob = _large.get((self._key, digest)) or self._fetch_large(digest)
        if blob is None:
            self.missed.add(digest)
        return blob

    def __contains__(self, digest: Digest) -> bool:
        return digest in self._committed or digest in self._fresh

    def __iter__(self) -> Iterator[Digest]:
        return iter(self._committed | self._fresh)

    def add(self, blobs: Mapping[Digest, bytes]) -> bool:
        """Put blobs on the shelf, and say whether any is new."""
        held, new = Contents(self.fetch), dict(blobs)
        for known in filter(self.__contains__, blobs):
            if not _is_orphan(held, known):
                del new[known]
        self._unsaved |= new
        self._fresh |= new
        self.added += sum(map(len, new.values()))
        return bool(new)

    def _fetch_large(self, digest: Digest) -> bytes | None:
        rows = LargeBlob.objects.filter(id=self._large_id(digest))
        data = rows.values_list("data", flat=True).first()
        if data is None:
            return None
        blob = unseal(self.thread, data)
        return _large.put((self._key, digest), blob, len(blob))

    def _large_id(self, digest: Digest) -> str:
        return keys.keyed_hash(b"large", self.thread.id.encode() + digest).hex()

    def _take(self, number: int, blobs: Blobs, size: int) -> None:
        self._fresh |= blobs
        self._size += size + _BYTES_AN_ENTRY * len(blobs)
        self._number = number

    def _remember(self) -> None:
        self._committed.update(self._fresh)
        read = _Read(self._committed, self._number, self._size)
        _remembered.put(self._key, read, self._size)

    def _rows(self, loose: Iterable[Sealed], merge: bool) -> tuple[Pack, list[LargeBlob]]:
        """The rows for what was added, with the blobs of the `loose` packs that they replace."""
        thread = self.thread
        blobs: Blobs = {}
        for data in loose:
            blobs |= _decode(unseal(thread, data))
        large = []
        for digest, blob in self._unsaved.items():
            blobs[digest] = blob
            if len(blob) > _LARGE and blob[:1] in (TEXT, VALUE):
                blobs[digest], data = None, seal(thread, blob)
                large.append(LargeBlob(id=self._large_id(digest), thread=thread, data=data))
                _large.put((self._key, digest), blob, len(blob))
        self._unsaved = {}
        thread.last_pack += 1
        if merge:
            thread.merged_pack = thread.last_pack
        plain = msgspec.msgpack.encode(blobs)
        self._take(thread.last_pack, blobs, len(plain))
        return Pack(thread_id=thread.id, number=thread.last_pack, data=seal(thread, plain)), large


def load(threads: Iterable[Thread], *, locked: bool = False) -> dict[str, Shelf]:
    """The shelves of these threads, with every pack that has been committed.

    Only the row of a `locked` thread is sure to name its last pack.
    """
    shelves = {thread.id: Shelf(thread) for thread in threads}
    behind = (s for s in shelves.values() if not locked or s._number < s.thread.last_pack)
    for id_, number, data in _packs_after({s.thread.id: s._number for s in behind}):
        plain = unseal(shelves[id_].thread, data)
        shelves[id_]._take(number, _decode(plain), len(plain))
    transaction.on_commit(partial(_remember, list(shelves.values())))
    return shelves


def save(shelves: Iterable[Shelf], resting: set[str]) -> None:
    """Write what was added to shelves whose threads are locked; the caller saves the threads.

    A live run leaves a small pack a batch. They become one when its thread is `resting`.
    """
    changed, replaced = [], {}
    for shelf in shelves:
        thread = shelf.thread
        waiting = thread.last_pack - thread.merged_pack
        merge = thread.id in resting or waiting >= _MOST_LOOSE_PACKS
        if shelf._unsaved or (merge and waiting):
            changed.append((shelf, merge))
            if merge and waiting:
                replaced[thread.id] = thread.merged_pack
    loose: dict[str, list[Sealed]] = {}
    for id_, _, data in _packs_after(replaced):
        loose.setdefault(id_, []).append(data)
    for condition in _conditions(replaced):
        Pack.objects.filter(condition).delete()
    rows = [shelf._rows(loose.get(shelf.thread.id, ()), merge) for shelf, merge in changed]
    bulk.insert([pack for pack, _ in rows])
    bulk.insert([blob for _, large in rows for blob in large])


def _is_orphan(held: Contents, digest: Digest) -> bool:
    """A list or patch whose base was lost. Its sender spells it anew when asked to forget."""
    kind = (held.fetch(digest) or b"")[:1]
    if kind == LIST:
        return held.message_digests(digest) is None
    return kind == PATCH and held.value(digest) == MISSING


def _remember(shelves: list[Shelf]) -> None:
    for shelf in shelves:
        if shelf._fresh:
            shelf._remember()


def _packs_after(numbers: Mapping[str, int]) -> Iterator[tuple[str, int, Sealed]]:
    for condition in _conditions(numbers):
        packs = Pack.objects.filter(condition).order_by("thread", "number")
        yield from packs.values_list("thread", "number", "data")


def _conditions(numbers: Mapping[str, int]) -> Iterator[Q]:
    """Conditions on `Pack` for each thread's packs after a number."""
    by_number: dict[int, list[str]] = {}
    for id_, number in numbers.items():
        by_number.setdefault(number, []).append(id_)
    return dialect.any_of([Q(thread__in=ids, number__gt=n) for n, ids in by_number.items()])
