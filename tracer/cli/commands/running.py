"""`run`, `resume` and `cancel`."""

import sys
from functools import partial
from typing import Any

import click

from tracer.cli.client import Client, Exit
from tracer.cli.options import json_option, output, parse_json, timeout_option, wants_json
from tracer.cli.printing import threads
from tracer.cli.waiting import finished_thread


@click.command()
@click.argument("agent")
@click.argument("text")
@click.option("--thread", metavar="ID", help="Continue this thread.")
@click.option("--stack", metavar="NAME", help="Use a saved stack.")
@click.option("--context", metavar="JSON", help="The agent's runtime context.")
@timeout_option
@json_option
def run(
    agent: str,
    text: str,
    thread: str | None,
    stack: str | None,
    context: str | None,
    timeout: float | None,
) -> None:
    """Send a message to an agent, wait, and print the thread.

    A TEXT of - is read from standard input.

    \b
      tracer run support "Where is order A-1001?"
      tracer run hr-assistant "What is the salary of Sam?" --context '{"role": "manager"}'
    """
    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", "replace").strip()
    fields = None if context is None else parse_json(context, "--context")
    path = ("threads",) if thread is None else ("threads", thread, "runs")
    api = Client()
    _report(api, api.post(*path, agent=agent, text=text, stack=stack, context=fields), timeout)


@click.command()
@click.argument("thread")
@click.option("--decision", required=True, metavar="approve|reject|JSON", help="Your answer.")
@timeout_option
@json_option
def resume(thread: str, decision: str, timeout: float | None) -> None:
    """Decide what a thread is waiting for, wait, and print it.

    \b
      tracer resume ID --decision approve
      tracer resume ID --decision '{"type": "reject", "message": "Too late."}'
      tracer resume ID --decision '{"type": "edit", "edited_action": {"args": {"n": 1}}}'
    """
    word = decision.strip().lower()
    if word not in ("approve", "reject"):
        word = parse_json(decision, "--decision (approve, reject or JSON)")
    api = Client()
    _report(api, api.post("threads", thread, "resume", decision=word), timeout)


@click.command()
@click.argument("thread")
@timeout_option
@json_option
def cancel(thread: str, timeout: float | None) -> None:
    """Cancel whatever is queued, running or waiting in a thread."""
    api = Client()
    found = api.post("threads", thread, "cancel")
    stopped = finished_thread(api, found["id"], timeout, changes=False)
    output(stopped, partial(threads.thread, trees=()))


def _report(api: Client, queued: Any, timeout: float | None) -> None:
    found = finished_thread(api, queued["id"], timeout, changes=not wants_json())
    output(found, partial(threads.thread, trees=[queued["number"]]))
    exit_unless_well([each for each in found["runs"] if each["id"] == queued["run"]])


def exit_unless_well(runs: list[Any]) -> None:
    """A pause for a decision is what the agent was built to do, so it is no failure."""
    if any(each["status"] not in ("completed", "waiting") for each in runs):
        sys.exit(Exit.NOT_PASSED)


COMMANDS = [run, resume, cancel]
