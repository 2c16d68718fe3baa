"""What a check is given, and what it gives back."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from msgspec import Struct

from tracer.analysis import wording
from tracer.recording.runs import Recording
from tracer.recording.spans import Span

Key = TypeVar("Key", bound=Hashable)

_EVIDENCE = 50


class Finding(Struct, frozen=True):
    """Something that went wrong. It holds names and counts, and never payload text."""

    code: str
    middleware: tuple[str, ...]
    message: str
    fix: str = ""
    spans: tuple[int, ...] = ()
    """The evidence: ids of the run's spans, the most telling first."""


@dataclass(frozen=True, slots=True)
class Fault:
    """A finding before it has its code."""

    middleware: Sequence[str]
    message: str
    fix: str
    spans: Sequence[Span]

    def finding(self, code: str) -> Finding:
        names = tuple(dict.fromkeys(self.middleware))
        evidence = tuple(dict.fromkeys(span.id for span in self.spans))[:_EVIDENCE]
        return Finding(code, names, self.message, self.fix, evidence)


Check = Callable[[Recording, Sequence[Recording]], Iterable[Fault]]
"""Takes a run and the thread's runs before it, which are read from storage when touched."""


def grouped(spans: Iterable[Span], key: Callable[[Span], Key]) -> dict[Key, list[Span]]:
    """So that a fault which repeats is reported once, with a count."""
    groups: dict[Key, list[Span]] = {}
    for span in spans:
        groups.setdefault(key(span), []).append(span)
    return groups


def again(spans: Sequence[Span]) -> str:
    """The sentence to append where a fault repeats."""
    return f" This happened {wording.times(len(spans))}." if len(spans) > 1 else ""


def hook_of(span: Span) -> str:
    return f"{span.name}.{span.kind}"
