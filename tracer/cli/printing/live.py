"""The lines of `tracer tail`. Each starts with its thread's id, since runs interleave."""

from collections.abc import Iterator
from typing import Any

from tracer.cli.printing import spans, threads
from tracer.cli.printing.terminal import bold, dim, labelled, line


def start(event: Any) -> Iterator[str]:
    run = event["run"]
    yield _of(run["thread"], f"{bold('Run ' + str(run['number']))}  {line(run['agent'])}")


def span(event: Any) -> Iterator[str]:
    took = dim(f"{spans.time(event['span']['duration_ms']):>9}")
    yield _of(event["thread"], f"{took}  {spans.headline(event['span'], [])}")


def end(event: Any) -> Iterator[str]:
    run = event["run"]
    question = labelled("user", run["question"]) if run["question"] else ()
    for text in (threads.heading(run), *question, *threads.result(run)):
        yield _of(run["thread"], text)


def _of(thread: str, text: str) -> str:
    return f"{dim(thread[:8])}  {text}"
