"""Accepting, flagging and dismissing items. No verdict unmasks a value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction

from tracer import limits
from tracer.errors import InvalidError, NotFoundError, TooLargeError
from tracer.store import door
from tracer.store.access.roles import Actor
from tracer.store.audit.models import Item, Review, State
from tracer.store.sealing import seal_text, unseal_text


@dataclass(frozen=True)
class ShownReview:
    state: State
    author: str
    created: datetime
    comment: str


@transaction.atomic
def review(
    ids: Sequence[int], state: State, comment: str, actor: Actor, *, everywhere: bool = False
) -> int:
    """Give items a state. `everywhere` takes in the same values in other threads.

    Returns the number of items reviewed.
    """
    actor.require("review")
    comment = comment.replace("\r\n", "\n").strip()
    if len(comment) > limits.NOTE_LENGTH:
        problem = f"A comment can have at most {limits.NOTE_LENGTH:,} characters."
        raise InvalidError.about("comment", problem)
    if not ids:
        raise InvalidError("Choose at least one entry to review.")
    if len(ids) > limits.PAGE_SIZE:
        raise TooLargeError(f"Review at most {limits.PAGE_SIZE:,} entries at once.")
    chosen = Item.objects.filter(id__in=ids)
    if chosen.count() < len(set(ids)):
        raise NotFoundError("An entry is not in the audit. Its thread may have been erased.")
    if everywhere:
        prints = chosen.exclude(fingerprint="").values("fingerprint")
        chosen |= Item.objects.filter(fingerprint__in=prints)
    Review.objects.bulk_create(
        Review(item=item, state=state, author=actor.name, comment=seal_text(item.thread, comment))
        for item in chosen.select_related("thread").defer("thread__secrets")
    )
    return chosen.update(state=state)


def of(item: Item) -> list[ShownReview]:
    return history([item.pk]).get(item.pk, []) if item.pk else []


def history(items: Iterable[int]) -> dict[int, list[ShownReview]]:
    """The reviews of each item that has any, from the oldest, in two queries."""
    found = Review.objects.filter(item__in=items).select_related("item__thread").order_by("id")
    reviews = list(found)
    views = door.views_of(each.item.thread for each in reviews if each.comment)
    shown: dict[int, list[ShownReview]] = {}
    for each in reviews:
        thread = each.item.thread
        view = views.get(thread.family)
        comment = view.text(unseal_text(thread, each.comment)) if view else ""
        entry = ShownReview(State(each.state), each.author, each.created, comment)
        shown.setdefault(each.item_id, []).append(entry)
    return shown
