"""A comparison of two threads."""

from collections.abc import Callable, Iterator
from typing import Any

from tracer.cli.printing.spans import word_diff
from tracer.cli.printing.terminal import bold, dim, line, table
from tracer.web.rendering import formats

_FORMATS: dict[str, Callable[[Any], str]] = {"cost": formats.money, "time": formats.duration}


def verdict(found: Any) -> Iterator[str]:
    for place, sentence in enumerate(found["verdict"]):
        yield line(sentence) if place else bold(line(sentence))
    for diff in found["diffs"]:
        yield f"  {dim(line(diff['label']) + ':')} {word_diff(diff['pieces'])}"


def comparison(found: Any) -> Iterator[str]:
    yield from verdict(found)
    if any(each["changes"] for each in found["stack"]):
        rows = [
            [line(m["name"]), formats.count(m["a"]), formats.count(m["b"]), ", ".join(m["changes"])]
            for m in found["stack"]
        ]
        yield from ("", *table(["stack", "a", "b", ""], rows))
    yield from ("", *table(["total", "a", "b", ""], [*map(_total, found["totals"])]))
    yield from ("", dim(line(found["url"])))


def _total(total: Any) -> list[str]:
    written = _FORMATS.get(total["name"].lower(), formats.count)
    note = dim("estimated") if total["estimated"] else ""
    return [total["name"], written(total["a"]), written(total["b"]), note]
