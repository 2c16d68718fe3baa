"""Looks for values in raw content. The search index cannot: it knows only what is not masked."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from django.conf import settings

from tracer import limits
from tracer.analysis.privacy import walk
from tracer.analysis.privacy.masks import Masks, Secret
from tracer.analysis.privacy.secrets import Finder
from tracer.errors import InvalidError
from tracer.recording import blobs
from tracer.recording.contents import Contents
from tracer.recording.events import Text
from tracer.store import chunks, content, masking
from tracer.store.audit.models import Review
from tracer.store.models import Note, Run, Thread
from tracer.store.sealing import Sealed, unseal_text

_THREADS_A_PAGE = 100
_SHORTEST = 2

elsewhere: set[Callable[[list[Thread]], Iterable[tuple[Thread, list[str]]]]] = set()
"""From the layers above: each gives the texts that its own tables keep about some threads."""


class Wanted:
    """A value, in any letter case and in any spelling that masks know."""

    def __init__(self, value: str) -> None:
        value = value.strip()
        if not _SHORTEST <= len(value) <= limits.SEARCH_LENGTH:
            message = f"The value needs {_SHORTEST} to {limits.SEARCH_LENGTH} characters."
            raise InvalidError.about("value", message)
        self.masks = Masks((), settings.TRACER_PATTERNS)
        found = self.masks.scanner.scan(value)
        whole = (kind for start, end, kind in found if end - start == len(value))
        self.secret = self.masks.add(value, next(whole, "value"))

    def among(self, texts: Iterable[str], spellings: Iterable[Secret] = ()) -> bool:
        """The finder is quick. The detectors then rule out "al@x.example" in "val@x.example"."""
        finder = Finder([self.secret, *spellings])
        likely = (text for text in texts if any(finder.find(text)))
        if self.secret.type == "value":
            return any(likely)
        return any(hit.secret.key == self.secret.key for t in likely for hit in self.masks.hits(t))


def find(value: str) -> Iterator[Thread]:
    wanted = Wanted(value)
    threads, last = Thread.objects.order_by("id"), ""
    while page := list(threads.filter(id__gt=last)[:_THREADS_A_PAGE]):
        originals = Thread.objects.filter(id__in={thread.family for thread in page})
        # "4111 1111 …" is not found by "41111111…", but its family has it as a secret.
        spellings = {
            each.id: [s for s in masking.secrets_of(each) if s.key == wanted.secret.key]
            for each in originals
        }
        for thread, texts in _texts(page):
            if wanted.among(texts, spellings.get(thread.family, [])):
                yield thread
        last = page[-1].id


def secrets_in(threads: list[Thread], masks: Masks) -> set[Secret]:
    """The secrets that stand somewhere in the threads."""
    return {hit.secret for _, each in _texts(threads) for text in each for hit in masks.hits(text)}


def _texts(threads: list[Thread]) -> Iterator[tuple[Thread, Iterator[str]]]:
    """Each thread with its texts: what people wrote about it, its content, its stream, the rest."""
    shelves = content.load(threads)
    written: dict[str, list[Sealed]] = {thread.id: [] for thread in threads}
    runs = Run.objects.filter(thread__in=threads)
    logs: dict[str, list[chunks.Log]] = {thread.id: [] for thread in threads}
    for log in chunks.load(runs.defer("report", "prompt")).values():
        log.run.thread = shelves[log.run.thread_id].thread
        logs[log.run.thread_id].append(log)
    rows: Iterable[tuple[Any, ...]] = chain(
        runs.values_list("thread", "prompt", "stop_reason", "tags"),
        Note.objects.filter(run__in=runs).values_list("run__thread", "text"),
        Review.objects.filter(item__thread__in=threads).values_list("item__thread", "comment"),
    )
    for id_, *sealed in rows:
        written[id_] += sealed
    kept: dict[str, list[str]] = {thread.id: [] for thread in threads}
    for thread, texts in chain.from_iterable(source(threads) for source in elsewhere):
        kept[thread.id] += texts
    for thread in threads:
        about = [unseal_text(thread, each) for each in written[thread.id]]
        streamed = chain.from_iterable(map(_streamed_texts, logs[thread.id]))
        yield thread, chain(about, _content_texts(shelves[thread.id]), streamed, kept[thread.id])


def _streamed_texts(log: chunks.Log) -> Iterator[str]:
    """A reply that was cut short is in no message."""
    tokens: dict[int, list[str]] = {}
    for event in log.events():
        if type(event) is Text:
            tokens.setdefault(event.span, []).append(event.text)
    return map("".join, tokens.values())


def _content_texts(shelf: content.Shelf) -> Iterator[str]:
    contents = Contents(shelf.fetch)
    for digest in shelf:
        if (shelf.fetch(digest) or b"")[:1] in (blobs.TEXT, blobs.VALUE, blobs.PATCH):
            yield from walk.texts(contents.value(digest))
