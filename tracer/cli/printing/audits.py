"""A thread's audit."""

from collections.abc import Iterator
from typing import Any

from tracer.cli.printing.terminal import bold, labelled, line, status, table


def audit(found: Any) -> Iterator[str]:
    if values := found["values"]:
        yield from table(
            ["value", "verdict", "redacted by", "raw value reached"], [*map(_row, values)]
        )
    else:
        yield "No personal data was detected, and no middleware redacted anything."
    for value in values:
        if value["why"] or value["unknown"]:
            yield from ("", bold(line(value["mask"])))
            notes = [("why", value["why"]), ("fix", value["fix"])]
            for label, text in [*notes, *(("unknown", each) for each in value["unknown"])]:
                yield from labelled(label, text) if text else ()
    remarks = [f"Run {notice['run']}: {notice['message']}" for notice in found["notices"]]
    if remarks := remarks + [f"Unknown: {each}" for each in found["unknown"]]:
        yield from ("", *map(line, remarks))


def _row(value: Any) -> list[str]:
    places = [*value["reached"], *["stream"] * value["streamed"]]
    nowhere = "unknown" if value["unknown"] else "nowhere"
    redactor = line(value["middleware"] or "nothing")
    return [line(value["mask"]), status(value["verdict"]), redactor, ", ".join(places) or nowhere]
