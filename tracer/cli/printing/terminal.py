"""Text for a terminal. Recorded text goes through `line` or `paragraph`, so that it stays text."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import Any
from unicodedata import east_asian_width

import click

# Control characters, and those that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {
    **dict.fromkeys(("completed", "unchanged", "redacted"), "green"),
    **dict.fromkeys(("waiting", "diverged", "changed", "unredacted", "unknown"), "yellow"),
    **dict.fromkeys(("failed", "abandoned", "blocked", "leaking", "leak"), "red"),
    "running": "blue",
}


def paragraph(text: str) -> str:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def line(text: str, most: int | None = None) -> str:
    text = paragraph(" ".join(text.split()))
    return text if most is None or len(text) <= most else text[: most - 1] + "…"


def labelled(label: str, text: str) -> Iterator[str]:
    """Text beside a label, so that none of its lines can pass for one of the command's own."""
    for number, part in enumerate(paragraph(text).split("\n")):
        yield f"  {dim(f'{label * (not number):<9}')}{part}".rstrip()


def dim(text: str) -> str:
    return click.style(text, dim=True)


def bold(text: str) -> str:
    return click.style(text, bold=True)


def status(word: str) -> str:
    return click.style(line(word), fg=_COLOURS.get(word))


def local_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Columns are never cut to fit, so that ids can be copied."""
    lines = [[dim(name.upper()) for name in head], *rows]
    widths = [max(map(_width, column)) for column in zip_longest(*lines, fillvalue="")]
    for cells in lines:
        padded = (
            cell + " " * (most - _width(cell)) for cell, most in zip(cells, widths, strict=False)
        )
        yield "  ".join(padded).rstrip()


def print_json(value: Any) -> None:
    text = json.dumps(value, ensure_ascii=False)
    # JSON has no need to escape all of these, but a terminal would act on them.
    sys.stdout.buffer.write(paragraph(text).encode() + b"\n")
    sys.stdout.buffer.flush()


def _width(cell: str) -> int:
    return sum(1 + (east_asian_width(each) in "WF") for each in click.unstyle(cell))
