"""Lists of threads, agents, stacks and tokens."""

from collections.abc import Iterator
from typing import Any

import click

from tracer.cli.printing.terminal import dim, line, local_time, status, table


def threads(page: Any) -> Iterator[str]:
    if not page["items"]:
        yield "No thread was found."
        return
    rows = []
    for each in page["items"]:
        run = each["latest"]
        codes = dict.fromkeys(finding["code"] for finding in run["findings"])
        about = " ".join([line(run["question"] or run["answer"], 48), *map(_finding, codes)])
        agent = line(each["agent"]) + " (replay)" * bool(each["origin"])
        when = local_time(run["started"])
        rows.append([each["id"], agent, str(each["length"]), status(run["status"]), when, about])
    yield from table(["thread", "agent", "runs", "status", "last run", "message"], rows)
    if page["next"]:
        yield dim("There are more: raise --limit.")


def agents(found: Any) -> Iterator[str]:
    rows = [
        [line(each["name"]), line(each["model"]), line(", ".join(each["stack"]))]
        for each in found["items"]
        if each["registered"]
    ]
    yield from table(["agent", "model", "stack"], rows)
    for error in found["load_errors"]:
        yield click.style(line(f"Not loaded: {error['source']}: {error['message']}"), fg="red")


def stacks(found: Any) -> Iterator[str]:
    rows = [
        [line(s["name"]), str(s["version"]), line(s["agent"]), line(", ".join(s["middleware"]))]
        for s in found["items"]
    ]
    yield from table(["stack", "version", "agent", "middleware"], rows)


def tokens(found: Any) -> Iterator[str]:
    rows = [
        [str(t["id"]), line(t["name"]), t["role"], local_time(t["used"]) if t["used"] else "never"]
        for t in found["items"]
    ]
    yield from table(["id", "name", "role", "last used"], rows)


def message(reply: Any) -> Iterator[str]:
    yield line(reply["message"])


def _finding(code: str) -> str:
    return click.style(f"!{code}", fg="yellow")
