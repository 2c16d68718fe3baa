"""A thread's blobs: small ones in packs that are read together, large ones apart.

Packs only ever gain blobs and higher numbers, so a process may remember what it has read and ask
for no more than the packs after it. That is right however many processes write.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import chain
from operator import or_

import msgspec
from django.db import transaction
from django.db.models import Q

from tracer.recording.blobs import LIST
from tracer.recording.contents import Contents
from tracer.recording.values import Digest
from tracer.store import bounds, keys
from tracer.store.cache import Lru
from tracer.store.models import LargeBlob, Pack, Thread
from tracer.store.sealing import Sealed, seal, unseal

Blobs = dict[Digest, bytes | None]
"""None stands for a large blob."""

LARGE = 32 * 1024
_MOST_LOOSE_PACKS = 64
_THREADS_A_QUERY = 200
_decode = msgspec.msgpack.Decoder(Blobs).decode


@dataclass
class _Read:
    """The committed blobs of a thread, up to a pack's number."""

    blobs: Blobs = field(default_factory=dict)
    number: int = 0
    size: int = 0


# By wrapped key, not id: a thread that is erased and recorded again starts with nothing.
_remembered: Lru[bytes, _Read] = Lru(bounds.CONTENT_CACHE_BYTES)
_large: Lru[tuple[bytes, Digest], bytes] = Lru(bounds.CONTENT_CACHE_BYTES)


class Shelf:
    """The blobs of one thread, as one request sees them."""

    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self._key = bytes(thread.key)
        self._read = _remembered.get(self._key) or _Read()
        self._number = self._read.number
        self._fresh: Blobs = {}
        """Not remembered yet, since the transaction may still fail."""
        self._unsaved: dict[Digest, bytes] = {}
        self.added = 0
        """The bytes of the blobs that `add` found to be new."""

    def fetch(self, digest: Digest) -> bytes | None:
        blob = self._unsaved.get(digest) or self._fresh.get(digest) or self._read.blobs.get(digest)
        if blob is not None or digest not in self:
            return blob
        return _large.get((self._key, digest)) or self._fetch_large(digest)

    def __contains__(self, digest: Digest) -> bool:
        return digest in self._read.blobs or digest in self._fresh

    def __iter__(self) -> Iterator[Digest]:
        return iter(dict.fromkeys(chain(self._read.blobs.copy(), self._fresh)))

    def add(self, blobs: Mapping[Digest, bytes]) -> bool:
        """Put blobs on the shelf until `save`, and say whether any is new."""
        held = Contents(self.fetch)
        new = {
            digest: blob
            for digest, blob in blobs.items()
            # A list is sent again, spelled anew, when the list that it was based on is lost.
            if digest not in self or (blob[:1] == LIST and held.message_digests(digest) is None)
        }
        self._unsaved |= new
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

    def _take(self, number: int, blobs: Blobs) -> None:
        self._fresh |= blobs
        self._number = max(self._number, number)

    def _remember(self) -> None:
        read, fresh = self._read, self._fresh
        read.size += sum(150 + len(fresh[each] or b"") for each in fresh if each not in read.blobs)
        read.blobs.update(fresh)
        read.number = max(read.number, self._number)
        _remembered.put(self._key, read, read.size)

    def _rows(self, earlier: Iterable[Sealed]) -> tuple[Pack, list[LargeBlob]]:
        """The rows for what was added, with the blobs of `earlier` packs merged in."""
        thread = self.thread
        blobs: Blobs = {}
        for data in earlier:
            blobs |= _decode(unseal(thread, data))
        large = []
        for digest, blob in self._unsaved.items():
            blobs[digest] = blob
            if len(blob) >= LARGE and blob[:1] != LIST:
                blobs[digest] = None
                data = seal(thread, blob)
                large.append(LargeBlob(id=self._large_id(digest), thread=thread, data=data))
                _large.put((self._key, digest), blob, len(blob))
        thread.last_pack += 1
        self._take(thread.last_pack, blobs)
        self._unsaved = {}
        data = seal(thread, msgspec.msgpack.encode(blobs))
        return Pack(thread=thread, number=thread.last_pack, data=data), large


def load(threads: Iterable[Thread]) -> dict[str, Shelf]:
    """The shelves of these threads, with every pack that has been committed."""
    shelves = {thread.id: Shelf(thread) for thread in threads}
    for id_, number, data in _packs_after({id_: each._number for id_, each in shelves.items()}):
        shelves[id_]._take(number, _decode(unseal(shelves[id_].thread, data)))
    transaction.on_commit(partial(_remember, list(shelves.values())))
    return shelves


def save(shelves: Iterable[Shelf], resting: set[str]) -> None:
    """Write what was added to shelves whose threads are locked; the caller saves the threads.

    A live run leaves a small pack a batch. They become one when its thread is `resting`.
    """
    changed, loose = [], {}
    for shelf in shelves:
        thread = shelf.thread
        waiting = thread.last_pack - thread.merged_pack
        merge = thread.id in resting or waiting >= _MOST_LOOSE_PACKS
        if shelf._unsaved or (merge and waiting > 1):
            changed.append((shelf, merge))
            if merge and waiting:
                loose[thread.id] = thread.merged_pack
    earlier: dict[str, list[Sealed]] = {}
    for id_, _, data in _packs_after(loose):
        earlier.setdefault(id_, []).append(data)
    for condition in _conditions(loose):
        Pack.objects.filter(condition).delete()
    packs, large = [], []
    for shelf, merge in changed:
        pack, apart = shelf._rows(earlier.get(shelf.thread.id, ()))
        packs.append(pack)
        large += apart
        if merge:
            shelf.thread.merged_pack = pack.number
    Pack.objects.bulk_create(packs)
    LargeBlob.objects.bulk_create(large)


def _remember(shelves: list[Shelf]) -> None:
    for shelf in shelves:
        if shelf._fresh:
            shelf._remember()


def _packs_after(numbers: Mapping[str, int]) -> Iterator[tuple[str, int, Sealed]]:
    for condition in _conditions(numbers):
        packs = Pack.objects.filter(condition).order_by("thread", "number")
        yield from packs.values_list("thread", "number", "data")


def _conditions(numbers: Mapping[str, int]) -> Iterator[Q]:
    """Conditions on `Pack` for each thread's packs after a number, in sizes that SQLite takes."""
    by_number: dict[int, list[str]] = {}
    for id_, number in numbers.items():
        by_number.setdefault(number, []).append(id_)
    each = [Q(thread__in=ids, number__gt=number) for number, ids in by_number.items()]
    for start in range(0, len(each), _THREADS_A_QUERY):
        yield reduce(or_, each[start : start + _THREADS_A_QUERY])
