"""Looks for values in raw content. The search index cannot: it knows only what is not masked."""

from collections.abc import Iterable, Iterator

from django.conf import settings

from tracer import limits
from tracer.analysis.privacy import walk
from tracer.analysis.privacy.masks import Masks, Secret
from tracer.analysis.privacy.secrets import Finder
from tracer.errors import InvalidError
from tracer.recording import blobs
from tracer.recording.contents import Contents
from tracer.store import annotations, content, masking, raw
from tracer.store.models import Run, Thread
from tracer.store.sealing import unseal_text

_THREADS_A_PAGE = 100
_SHORTEST = 2


def find(value: str) -> Iterator[Thread]:
    """The threads that hold a value, in any letter case and in any spelling that masks know."""
    value = value.strip()
    if not _SHORTEST <= len(value) <= limits.SEARCH_LENGTH:
        message = f"The value needs {_SHORTEST} to {limits.SEARCH_LENGTH} characters."
        raise InvalidError(message, {"value": message})
    masks = Masks((), settings.TRACER_PATTERNS)
    whole = (kind for start, end, kind in masks.scanner.scan(value) if end - start == len(value))
    wanted = masks.add(value, next(whole, "value"))
    threads, last = Thread.objects.order_by("id"), ""
    while page := list(threads.filter(id__gt=last)[:_THREADS_A_PAGE]):
        originals = Thread.objects.filter(id__in={thread.family for thread in page})
        # "4111 1111 …" is not found by "41111111…", but its family has it as a secret.
        spellings = {
            each.id: [s for s in masking.secrets_of(each) if s.key == wanted.key]
            for each in originals
        }
        for thread, texts in _texts(page):
            known = spellings.get(thread.family, [])
            finder = Finder([wanted, *known])
            if any(_stands_in(text, finder, masks, wanted) for text in texts):
                yield thread
        last = page[-1].id


def secrets_in(threads: list[Thread], masks: Masks) -> list[Secret]:
    """Those of the masks' secrets that still stand somewhere in the threads."""
    found = {hit.secret for _, each in _texts(threads) for text in each for hit in masks.hits(text)}
    return [secret for secret in masks.secrets if secret in found]


def _stands_in(text: str, finder: Finder, masks: Masks, wanted: Secret) -> bool:
    """The finder is quick. The detectors then rule out "al@x.example" in "val@x.example"."""
    if not any(finder.find(text)):
        return False
    return wanted.type == "value" or any(hit.secret.key == wanted.key for hit in masks.hits(text))


def _texts(threads: list[Thread]) -> Iterator[tuple[Thread, Iterator[str]]]:
    shelves = content.load(threads)
    runs: dict[str, list[Run]] = {thread.id: [] for thread in threads}
    for run in Run.objects.filter(thread__in=threads).defer("report"):
        run.thread = shelves[run.thread_id].thread
        runs[run.thread_id].append(run)
    notes = annotations.notes(run for each in runs.values() for run in each)
    for thread in threads:
        written = [text for run in runs[thread.id] for _, text in notes[run.id]]
        yield thread, _texts_of(shelves[thread.id], runs[thread.id], written)


def _texts_of(shelf: content.Shelf, runs: Iterable[Run], notes: list[str]) -> Iterator[str]:
    yield from notes
    for run in runs:
        yield from (raw.prompt(run), unseal_text(run.thread, run.stop_reason))
        yield from annotations.tags(run)
    contents = Contents(shelf.fetch)
    for digest in shelf:
        if (shelf.fetch(digest) or b"")[:1] in (blobs.TEXT, blobs.VALUE, blobs.PATCH):
            yield from walk.texts(contents.value(digest))
