"""Notes and tags on runs. Both can be searched for, and are shown through `door`."""

from collections.abc import Iterable

from django.db import transaction

from tracer import limits
from tracer.errors import ForbiddenError, InvalidError, NotFoundError
from tracer.store import annotations, door, threads
from tracer.store.models import Note, Run, storable
from tracer.store.revision import revise
from tracer.store.sealing import seal_text


@transaction.atomic
def add(run: Run, text: str, author: str) -> door.ShownNote:
    text = text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= limits.NOTE_LENGTH:
        raise InvalidError.about("text", f"A note needs 1 to {limits.NOTE_LENGTH:,} characters.")
    run = _lock(run)
    note = Note.objects.create(run=run, author=storable(author), text=seal_text(run.thread, text))
    revise(run)
    return next(each for each in door.notes(run) if each.id == note.pk)


@transaction.atomic
def remove(run: Run, note_id: int, *, author: str | None = None) -> None:
    """With `author`, refuse to remove another person's note."""
    run = _lock(run)
    note = Note.objects.filter(run=run, id=note_id).first()
    if note is None:
        raise NotFoundError("This run has no such note.")
    if author is not None and note.author != author:
        raise ForbiddenError(f"Only {note.author} or an admin can remove this note.")
    note.delete()
    revise(run)


@transaction.atomic
def set_tags(run: Run, tags: Iterable[str]) -> list[str]:
    """Replace the tags that people gave the run; those it was invoked with stay. Returns all."""
    locked = _lock(run)
    row = door.rows([locked])[0]
    # A page sends back the masked form that it was shown, which several tags may share.
    stored: dict[str, list[str]] = {}
    for shown, each in zip(row.added_tags, annotations.tags(locked), strict=True):
        stored.setdefault(shown, []).append(each)
    names: dict[str, str] = {}
    for name in filter(None, (" ".join(tag.split()) for tag in tags)):
        if len(name) > limits.NAME_LENGTH and name not in stored:
            raise InvalidError.about(
                "tags", f"A tag can have at most {limits.NAME_LENGTH} characters."
            )
        if name not in row.recorded_tags:
            for each in stored.get(name, [name]):
                names.setdefault(each.casefold(), each)
    if len(names) > limits.TAGS_PER_RUN:
        raise InvalidError.about("tags", f"A run can have at most {limits.TAGS_PER_RUN} tags.")
    annotations.set_tags(locked, names.values())
    revise(locked)
    run.tags = locked.tags
    return door.rows([locked])[0].tags


@transaction.atomic
def tag(run: Run, name: str) -> list[str]:
    return set_tags(run, [*door.rows([_lock(run)])[0].added_tags, name])


@transaction.atomic
def untag(run: Run, name: str) -> list[str]:
    gone = " ".join(name.split()).casefold()
    added = door.rows([_lock(run)])[0].added_tags
    return set_tags(run, [each for each in added if each.casefold() != gone])


def _lock(run: Run) -> Run:
    if locked := threads.lock_run(run.id):
        return locked
    raise NotFoundError(f"Run {run.id} has been erased.")
