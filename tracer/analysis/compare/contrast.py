"""Which fields and messages of two snapshots differ, by name and place only.

Masks can make different values look alike, and equal ones differ, so this is worked out on the
raw snapshots. A page then fills in the masked text.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from tracer.analysis.compare.alignment import common_places
from tracer.analysis.compare.identity import Identities
from tracer.recording.contents import Snapshot


@dataclass(frozen=True, slots=True)
class Line:
    """A field, or one message with its place in each list."""

    field: str
    same: bool
    a: int | None = None
    b: int | None = None


def contrast(a: Snapshot | None, b: Snapshot | None) -> list[Line]:
    first, second = Identities(), Identities()
    names = dict.fromkeys([*(a or ()), *(b or ())])
    lines = [
        Line(name, first.field(a, name) == second.field(b, name))
        for name in names
        if name not in ("id", "messages")
    ]
    olds, news = (side.messages if side else () for side in (a, b))
    shared = [*common_places(first.messages(a), second.messages(b)), (len(olds), len(news))]
    from_a = from_b = 0
    for at_a, at_b in shared:
        roles_a = {place: olds[place].role for place in range(from_a, at_a)}
        roles_b = {place: news[place].role for place in range(from_b, at_b)}
        lines += _rewritten(roles_a, roles_b)
        lines.append(Line("messages", True, at_a, at_b))
        from_a, from_b = at_a + 1, at_b + 1
    return lines[:-1]


def _rewritten(a: dict[int, str], b: dict[int, str]) -> Iterator[Line]:
    """Pair the messages of a gap while their roles agree, from its end: trims cut the start."""
    olds, news = list(a), list(b)
    pairs = []
    while olds and news and a[olds[-1]] == b[news[-1]]:
        pairs.append((olds.pop(), news.pop()))
    alone = [*zip_longest(olds, ()), *zip_longest((), news)]
    return (Line("messages", False, *places) for places in (*alone, *reversed(pairs)))
