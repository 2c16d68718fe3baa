"""Where on a run's page the reader is. It all lives in the address, so that it can be shared."""

from dataclasses import dataclass
from typing import Self

from django.http import QueryDict

from tracer.web.numbers import number, numbers

TABS = ("changes", "messages", "raw", "source")


@dataclass(frozen=True)
class Place:
    span: int | None = None
    tab: str = TABS[0]
    fold: bool = False
    """Hooks that changed nothing are left out of the tree."""
    closed: frozenset[int] = frozenset()
    """Spans whose insides are left out."""
    page: int = 0
    """Of the conversation, or of the tab."""

    @classmethod
    def parse(cls, query: QueryDict) -> Self:
        tab = query.get("tab", "").lower()
        return cls(
            span=number(query, "span"),
            tab=tab if tab in TABS else TABS[0],
            fold=bool(number(query, "fold")),
            closed=frozenset(numbers(query, "closed")),
            page=number(query, "page") or 0,
        )
