"""`threads`, `show`, `audit` and `agents`."""

from functools import partial

import click

from tracer.cli.client import Client
from tracer.cli.options import json_option, output, wants_json
from tracer.cli.printing import audits, lists, threads
from tracer.limits import PAGE_SIZE


@click.command("threads")
@click.option("--agent", metavar="NAME", help="Only this agent's.")
@click.option("--search", "q", metavar="TEXT", help="Only those with these words.")
@click.option("--status", metavar="STATUS", help="Only those with a run that is, say, failed.")
@click.option("--finding", metavar="CODE", help="Only those with this finding, or `any`.")
@click.option("--since", metavar="TIME", help="Only since a time, or an age such as 24h.")
@click.option("--replays/--no-replays", default=True, help="Whether to list replays too.")
@click.option("--limit", type=click.IntRange(min=1), default=50, metavar="N", show_default=True)
@json_option
def list_threads(limit: int, **filters: str | bool | None) -> None:
    """List threads, newest first."""
    api = Client()
    page = api.get("threads", **filters, limit=min(limit, PAGE_SIZE))
    while page["next"] and (left := limit - len(page["items"])):
        more = api.get("threads", **filters, limit=min(left, PAGE_SIZE), after=page["next"])
        page = {**more, "items": page["items"] + more["items"]}
    output(page, lists.threads)


@click.command()
@click.argument("thread")
@click.option("--payloads", is_flag=True, help="Add each span's masked input and output.")
@click.option("--changes", is_flag=True, help="Add each span's changes to the JSON too.")
@click.option("--run", "number", type=int, metavar="N", help="Print only this run, from 1.")
@json_option
def show(thread: str, payloads: bool, changes: bool, number: int | None) -> None:
    """Print a thread: its hooks, what each changed, and findings."""
    api, depth = Client(), {"payloads": payloads, "changes": changes or not wants_json()}
    if number is None:
        found = api.get("threads", thread, **depth)
        output(found, partial(threads.thread, trees=[run["number"] for run in found["runs"]]))
        return
    ids = {run["number"]: run["id"] for run in api.get("threads", thread, "progress")["runs"]}
    if number not in ids:
        raise click.BadParameter(f"this thread has runs 1 to {len(ids)}.", param_hint="--run")
    output(api.get("runs", ids[number], **depth), threads.run)


@click.command()
@click.argument("thread")
@json_option
def audit(thread: str) -> None:
    """List a thread's personal data, and where it arrived unredacted."""
    output(Client().get("threads", thread, "audit"), audits.audit)


@click.command()
@json_option
def agents() -> None:
    """List the agents that workers can run, and what failed to load."""
    output(Client().get("agents"), lists.agents)


COMMANDS = [list_threads, show, audit, agents]
