"""A period's audit, for a spreadsheet or for print. Making one is logged as an export."""

import csv
import io
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice

from django.conf import settings

from tracer import limits
from tracer.analysis.privacy.masks import Masks
from tracer.errors import TooLargeError
from tracer.store.access import log
from tracer.store.access.roles import Actor
from tracer.store.audit import queue, reviews
from tracer.store.audit.models import Item
from tracer.store.audit.reviews import ShownReview

COLUMNS = (
    *("first_seen", "last_seen", "agent", "thread", "run", "result", "type", "mask", "fingerprint"),
    *("middleware", "hook", "strategy", "field", "reached", "note"),
    *("review", "reviewer", "reviewed", "comment"),
)


@dataclass(frozen=True)
class Line:
    item: Item
    review: ShownReview | None
    """The latest."""


@dataclass(frozen=True)
class Report:
    counts: queue.Counts
    lines: list[Line]
    """The first of `counts.total`."""


def printable(filters: queue.Filters, actor: Actor) -> Report:
    counts = queue.counts(filters)
    _log(filters, "printable", counts.total, actor)
    return Report(counts, list(islice(_lines(filters), limits.PRINTED_ROWS)))


def as_csv(filters: queue.Filters, actor: Actor) -> bytes:
    total = queue.matching(filters).count()
    if total > limits.REPORT_ROWS:
        most = f"{limits.REPORT_ROWS:,}"
        raise TooLargeError(f"A report has at most {most} rows. Choose a shorter period.")
    _log(filters, "csv", total, actor)
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(COLUMNS)
    writer.writerows(map(_as_text, _cells(line)) for line in _lines(filters))
    return table.getvalue().encode("utf-8-sig")  # Without the mark, Excel misreads UTF-8.


def _lines(filters: queue.Filters) -> Iterator[Line]:
    found = queue.matching(filters).iterator(limits.PAGE_SIZE)
    while items := list(islice(found, limits.PAGE_SIZE)):
        history = reviews.history([item.pk for item in items])
        for item in items:
            yield Line(item, history[item.pk][-1] if item.pk in history else None)


def _cells(line: Line) -> list[object]:
    i, review = line.item, line.review
    cells = [f"{i.seen:%Y-%m-%dT%H:%M:%SZ}", f"{i.updated:%Y-%m-%dT%H:%M:%SZ}", i.agent]
    cells += (i.thread_id, str(i.run), i.code, i.type, i.mask, i.fingerprint, i.middleware, i.hook)
    cells += (i.strategy, i.field, i.reached, i.message, i.state)
    if review is None:
        return [*cells, "", "", ""]
    return [*cells, review.author, f"{review.created:%Y-%m-%dT%H:%M:%SZ}", review.comment]


def _as_text(cell: object) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = str(cell)
    return (
        f"'{text}"
        if text.lstrip()[:1] in tuple("=+-@＝＋－＠") or text[:1] in tuple("\t\r")
        else text
    )


def _log(filters: queue.Filters, form: str, rows: int, actor: Actor) -> None:
    actor.require("review")
    masks = Masks((), settings.TRACER_PATTERNS)
    chosen = {name: masks.text(str(value)) for name, value in asdict(filters).items() if value}
    log.append(actor.name, "export", "audit report", details={**chosen, "as": form, "rows": rows})
