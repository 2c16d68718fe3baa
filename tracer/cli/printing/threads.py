"""A thread: each run's message, tree, answer and findings."""

import json
from collections.abc import Collection, Iterator
from typing import Any

import click

from tracer.cli.printing import spans
from tracer.cli.printing.terminal import bold, dim, labelled, line, status
from tracer.web.rendering.formats import money


def thread(found: Any, trees: Collection[int]) -> Iterator[str]:
    """`trees` has the numbers of the runs whose spans are shown."""
    origin = f"  {found['mode']} replay of {found['origin']}" if found["origin"] else ""
    yield f"Thread {bold(found['id'])}  {line(found['agent'])}{origin}"
    for each in found["runs"]:
        yield ""
        inherited = each["number"] <= found["inherited"]
        yield from run(each, tree=each["number"] in trees, inherited=inherited)
    if found["runs"] and (pending := found["runs"][-1]["pending"]):
        yield from ("", *map(_approval, pending))
        yield f"Decide with: tracer resume {found['id']} --decision approve|reject|JSON"
    yield from ("", dim(line(found["url"])))


def run(found: Any, *, tree: bool = True, inherited: bool = False) -> Iterator[str]:
    yield heading(found) + dim("  inherited") * inherited
    yield from _request(found)
    if tree and found["spans"]:
        yield from spans.tree(found)
    yield from result(found)


def heading(run: Any) -> str:
    usage = run["usage"]
    tokens = usage["input_tokens"] + usage["output_tokens"]
    facts = [
        run["now"] or run["outcome"],
        run["model"],
        run["duration_ms"] is not None and spans.time(run["duration_ms"]),
        tokens and f"{tokens:,} tokens",
        usage["cost"] is not None and money(usage["cost"]),
    ]
    told = [fact for fact in facts if fact and fact.lower() != run["status"]]
    parts = [bold(f"Run {run['number']}"), status(run["status"]), line(" · ".join(told))]
    return "  ".join(filter(None, parts))


def result(run: Any) -> Iterator[str]:
    if run["answer"]:
        yield from labelled("answer", run["answer"])
    if run["stand_ins"]:
        yield from labelled("note", "This rests on stand-ins: a live run might answer otherwise.")
    if run["reason"] or run["error"]:
        yield from labelled("reason", run["reason"] or spans.error(run["error"]))
    if run["dropped"]:
        yield from labelled("note", f"{run['dropped']:,} events could not be recorded.")
    for finding in run["findings"]:
        yield f"  {click.style('! ' + finding['code'], fg='yellow')}  {line(finding['message'])}"
        yield from labelled("  fix", finding["fix"])


def _request(run: Any) -> Iterator[str]:
    if run["question"]:
        yield from labelled("user", run["question"])
    for decision in run["decisions"]:
        what = _call(decision) if decision["tool"] else ""
        by = f", by {run['author']}" if run["author"] else ""
        yield from labelled("decision", f"{decision['verdict']} {what}".strip() + by)


def _approval(approval: Any) -> str:
    what = _call(approval) if approval["tool"] else _json(approval["value"])
    return line(f"{approval['middleware'] or 'The agent'} asks about {what}")


def _call(call: Any) -> str:
    return f"{call['tool']}({_json(call['args'])})"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
