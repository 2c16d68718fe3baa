"""`replay`, `compare` and `check`."""

import sys
from contextlib import ExitStack
from typing import Any, BinaryIO

import click

from tracer.analysis import wording
from tracer.cli import options
from tracer.cli.client import Client, Exit
from tracer.cli.commands.running import exit_unless_well
from tracer.cli.options import json_option, output, timeout_option, wants_json
from tracer.cli.printing import checks, comparisons, junit, threads
from tracer.cli.waiting import finished_thread, leaving, poll


@click.command()
@click.argument("thread")
@options.stack_options
@options.from_run_option
@options.mode_option
@click.option("--text", help="Replace the message of the first replayed run.")
@click.option("--tool", "tools", multiple=True, metavar="NAME", help="Let a tool run, if live.")
@click.option(
    "--reuse", multiple=True, metavar="NAME", help="Apply a middleware's recorded effect."
)
@click.option("--let-out", multiple=True, metavar="NAME", help="Let a middleware use the network.")
@click.option(
    "--confirm",
    "confirmed",
    is_flag=True,
    help="Let a live model see values that the original kept from it.",
)
@timeout_option
@json_option
def replay(thread: str, timeout: float | None, **choices: Any) -> None:
    """Run a thread again with another stack, and print the new thread.

    Models and tools answer from the tape, unless --mode is live.

    \b
      tracer replay ID --without trim
      tracer replay ID --add 'PIIMiddleware={"pii_type": "credit_card"}'
      tracer replay ID --order budget,trim --from-run 3
    """
    api = Client()
    started = api.post("threads", thread, "replay", **choices)
    found = finished_thread(api, started["id"], timeout, changes=not wants_json())
    own = found["runs"][found["inherited"] :]

    def with_verdict(found: Any) -> list[str]:
        tree = threads.thread(found, trees=[run["number"] for run in own])
        verdict = comparisons.verdict(api.get("compare", a=found["origin"], b=found["id"]))
        return [*tree, "", *verdict]

    output(found, with_verdict)
    exit_unless_well(own[-1:])


@click.command()
@click.argument("a", metavar="THREAD")
@click.argument("b", metavar="THREAD")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if they differ.")
@json_option
def compare(a: str, b: str, exit_code: bool) -> None:
    """Say where two threads first differ, and which middleware did it."""
    comparison = Client().get("compare", a=a, b=b)
    output(comparison, comparisons.comparison)
    if exit_code and not comparison["identical"]:
        sys.exit(Exit.NOT_PASSED)


@click.command()
@click.option("--agent", metavar="NAME", help="Replay this agent's latest threads.")
@click.option("--last", type=click.IntRange(min=1), metavar="N", help="How many of them.")
@click.option("--set", metavar="NAME", help="Replay a saved set instead.")
@options.stack_options
@options.from_run_option
@options.mode_option
@click.option("--junit", "report", type=click.File("wb", lazy=False), help="Write a JUnit report.")
@timeout_option
@json_option
def check(report: BinaryIO | None, timeout: float | None, **choices: Any) -> None:
    """Replay many threads, and exit with 1 if any changes.

    With no change to the stack, it checks the agent's present code against what was recorded.

    \b
      tracer check --agent support --last 50
      tracer check --agent support --without trim --junit report.xml
    """
    if (choices["agent"] is None) == (choices["set"] is None):
        raise click.UsageError("Give either --agent or --set.")
    api = Client()
    started = api.post("checks", **choices)
    with leaving("The rest of the check is cancelled."), ExitStack() as unfinished:
        unfinished.callback(api.post, "checks", str(started["id"]), "cancel")
        _show_progress(api, started, timeout)
        unfinished.pop_all()
    result = api.get("checks", str(started["id"]), items=True)
    if report:
        report.write(junit.report(result, choices["agent"] or choices["set"]))
    output(result, checks.check)
    if not result["passed"]:
        sys.exit(Exit.NOT_PASSED)


def _show_progress(api: Client, started: Any, timeout: float | None) -> None:
    label = f"Replaying {wording.count(started['total'], 'thread')}"
    with click.progressbar(
        length=started["total"], label=label, show_pos=True, file=sys.stderr, hidden=wants_json()
    ) as bar:
        for state in poll(lambda: api.get("checks", str(started["id"])), timeout):
            bar.update(state["done"] - bar.pos)
            if state["finished"]:
                return


COMMANDS = [replay, compare, check]
