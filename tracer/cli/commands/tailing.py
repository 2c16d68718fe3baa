"""`tail`."""

from contextlib import suppress
from typing import Any

import click

from tracer.cli.client import Client, CommandError, Exit
from tracer.cli.options import json_option, output
from tracer.cli.printing import live
from tracer.cli.waiting import poll
from tracer.limits import PAGE_SIZE

_ACTIVE = ("queued", "running")
_NEWEST = 20


class Watcher:
    """Prints each span when it ends, and before that if it is seen running."""

    def __init__(self, api: Client) -> None:
        self.api = api
        self.marks: dict[str, tuple[str, int]] = {}
        """The status and event count of each run, as last seen."""
        self.spans: dict[str, dict[str, str]] = {}
        """For each unfinished run, the status of each span, as last printed."""

    def skip(self, marks: list[Any]) -> None:
        """Runs that are over already are not news."""
        over = (mark for mark in marks if mark["status"] not in _ACTIVE)
        self.marks |= {mark["id"]: (mark["status"], mark["events"]) for mark in over}

    def see(self, marks: list[Any]) -> None:
        for mark in marks:
            if self.marks.get(mark["id"]) != (mark["status"], mark["events"]):
                self.update(mark["id"])

    def update(self, run_id: str) -> None:
        try:
            run = self.api.get("runs", run_id)
        except CommandError as error:
            if error.exit_code != Exit.REFUSED:
                raise
            self.spans.pop(run_id, None)  # It was erased.
            return
        if run_id not in self.marks:
            output({"event": "start", "run": run | {"spans": []}}, live.start)
        self.marks[run_id] = run["status"], run["events"]
        printed = self.spans.setdefault(run_id, {})
        for span in run["spans"]:
            if printed.get(span["id"]) != span["status"]:
                printed[span["id"]] = span["status"]
                output({"event": "span", "thread": run["thread"], "span": span}, live.span)
        if run["status"] not in _ACTIVE:
            del self.spans[run_id]
            output({"event": "end", "run": run | {"spans": []}}, live.end)


@click.command()
@click.argument("thread", required=False)
@click.option("--agent", metavar="NAME", help="Only this agent's runs.")
@click.option("--follow", "-f", is_flag=True, help="Go on when THREAD has nothing left to run.")
@json_option
def tail(thread: str | None, agent: str | None, follow: bool) -> None:
    """Print hooks and calls as they happen.

    It follows one THREAD until that is done, or else all threads until Ctrl+C. With --json, each
    line is one object.
    """
    watcher = Watcher(Client())
    with suppress(KeyboardInterrupt):
        if thread is None:
            _follow_all(watcher, agent)
        else:
            _follow_thread(watcher, thread, follow)


def _follow_thread(watcher: Watcher, thread: str, forever: bool) -> None:
    def ask() -> Any:
        return watcher.api.get("threads", thread, "progress")

    watcher.skip(ask()["runs"][:-1])
    for progress in poll(ask):
        watcher.see(progress["runs"])
        if not (progress["busy"] or forever):
            return


def _follow_all(watcher: Watcher, agent: str | None) -> None:
    def newest(limit: int, **filters: str) -> list[Any]:
        page = watcher.api.get("runs", agent=agent, replays=True, limit=limit, **filters)
        return list(reversed(page["items"]))

    def ask() -> list[Any]:
        """The newest runs, back to one that was seen before."""
        runs = newest(_NEWEST)
        burst = len(runs) == _NEWEST and runs[0]["id"] not in watcher.marks
        return newest(PAGE_SIZE) if burst else runs

    watcher.skip(newest(PAGE_SIZE))
    click.echo("Waiting for runs. Ctrl+C stops.", err=True)
    watcher.see(newest(PAGE_SIZE, status="running"))
    for runs in poll(ask):
        watcher.see(runs)
        for older in watcher.spans.keys() - {run["id"] for run in runs}:
            watcher.update(older)


COMMANDS = [tail]
