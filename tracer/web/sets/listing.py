"""What the lists of a set's threads and of a check's trials share."""

from collections.abc import Iterable
from typing import TypeVar

from django.core.paginator import Page, Paginator
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from tracer.store import door
from tracer.store.models import Run, Thread

Row = TypeVar("Row", bound=Model)

_PAGE = 50


def page_of(rows: QuerySet[Row], request: HttpRequest) -> "Page[Row]":
    return Paginator(rows, _PAGE).get_page(request.GET.get("page"))


def openings(threads: Iterable[Thread]) -> dict[str, door.RunRow]:
    """Each thread's own first run, by which a person knows it."""
    wanted = list(threads)
    numbers = {thread.inherited + 1 for thread in wanted}
    runs = Run.objects.filter(thread__in=wanted, number__in=numbers).order_by("-number")
    return {row.run.thread_id: row for row in door.rows(runs)}
