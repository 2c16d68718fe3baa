"""A run's spans as a tree, with what each one changed."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import click

from tracer.cli.printing.terminal import bold, dim, line, paragraph
from tracer.web.rendering.formats import duration

_CHANGES_A_SPAN = 6
_PIECES_A_CHANGE = 40
_CONTEXT = 40
_INDENT = re.compile(r"\n +|\n(?=[]}])")
_MARGIN = " " * 20


def tree(run: Any) -> Iterator[str]:
    children, skipped = defaultdict(list), defaultdict(list)
    for span in run["spans"]:
        children[span["parent"]].append(span)
    for ghost in run["skipped"]:
        skipped[ghost["after"]].append(ghost)

    def branch(span: Any, lead: str, stem: str) -> Iterator[str]:
        inner = children[span["id"]]
        times = f"{time(span['duration_ms']):>9}{time(span['self_ms']):>9}"
        yield f"{dim(times)}  {dim(lead)}{headline(span, inner)}"
        for detail in _details(span):
            yield _MARGIN + dim(stem + ("│ " if inner else "  ")) + detail
        for child in inner:
            joint, rest = ("└ ", "  ") if child is inner[-1] else ("├ ", "│ ")
            number = (
                f"#{child['attempt']} " if inner[-1]["attempt"] > 1 and child["attempt"] else ""
            )
            yield from branch(child, stem + joint + number, stem + rest)
        if ghosts := skipped[span["id"]]:
            names = dict.fromkeys(
                "the model" if g["kind"] == "model" else g["name"] for g in ghosts
            )
            yield _MARGIN + dim(f"{stem}  Skipped {line(', '.join(names))}")

    yield dim(f"{'total':>9}{'own':>9}")
    for root in children[None]:
        yield from branch(root, "", "")


def headline(span: Any, inner: list[Any]) -> str:
    """An error or a pause is shown where it began, and not on each span that it passed through."""
    notes = [click.style(line(each), fg=_colour(each)) for each in span["effects"]]
    if span["source"] == "stand_in":
        notes.append(click.style("stand-in", fg="yellow"))
    elif span["source"] == "recorded":
        notes.append(dim("recorded"))
    if span["status"] != "ok" and not (inner and inner[-1]["status"] == span["status"]):
        notes.append(_unfinished(span))
    notes += [dim(f"{side} {how} by policy") for side, how in span["hidden"].items()]
    name = line(span["name"])
    if span["kind"] in ("model", "tool"):
        return "  ".join([f"{span['kind']} {bold(name)}", *notes])
    return "  ".join([f"{bold(name) if notes else name} {dim(span['kind'])}", *notes])


def time(milliseconds: float | None) -> str:
    return duration(None if milliseconds is None else milliseconds * 1000)


def error(failure: Any) -> str:
    return ": ".join(filter(None, [failure["type"].rpartition(".")[2], failure["message"]]))


def word_diff(pieces: list[Any]) -> str:
    """As `git diff --word-diff` writes it, with long stretches shortened."""
    written = []
    for piece in pieces[:_PIECES_A_CHANGE]:
        text, kept = piece["text"], _CONTEXT if piece["op"] == "equal" else 3 * _CONTEXT
        if len(text) > 3 * kept:
            text = f"{text[:kept]} … {text[-kept:]}"
        # Indented JSON reads better on one line. In prose, a line break may be the change.
        text = _INDENT.sub(" ", paragraph(text)).replace("\n", "⏎")
        if piece["op"] == "insert":
            text = click.style(f"{{+{text}+}}", fg="green")
        elif piece["op"] == "delete":
            text = click.style(f"[-{text}-]", fg="red")
        written.append(text)
    return "".join(written) + " …" * (len(pieces) > _PIECES_A_CHANGE)


def _details(span: Any) -> Iterator[str]:
    changes = [each for each in span.get("changes", []) if not each["bookkeeping"]]
    for change in changes[:_CHANGES_A_SPAN]:
        # For these, the title says it better than a diff of their JSON would.
        named = change["direction"] == "in" and change["field"] in ("model", "tools", "name")
        diff = "" if named else word_diff(change["pieces"])
        yield ": ".join(filter(None, [line(change["title"]), diff]))
    if len(changes) > _CHANGES_A_SPAN:
        yield dim(f"… and {len(changes) - _CHANGES_A_SPAN:,} more")
    for side in ("input", "output"):
        if span.get(side) is not None:
            yield dim(f"{side}: ") + paragraph(json.dumps(span[side], ensure_ascii=False))


def _unfinished(span: Any) -> str:
    if span["error"]:
        return click.style(line(error(span["error"]), 160), fg="red")
    return click.style("paused" if span["status"] == "interrupted" else span["status"], fg="yellow")


def _colour(effect: str) -> str:
    return "red" if effect in ("jump ignored", "in place", "pause caught") else "cyan"
