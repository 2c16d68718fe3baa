"""Runs the benchmarks and prints their figures as Markdown."""

import os
import platform
import socket
import sys
import tempfile
from pathlib import Path

import click

from benchmarks import browser, cpu, pages, storage
from benchmarks.harness import Bench

PARTS = {
    "cpu": cpu.measure,
    "servers": storage.measure,
    "growth": storage.growth,
    "pages": pages.measure,
    "live": browser.live,
    "replay": browser.replay,
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option(
    "--peers",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A virtual environment with benchmarks/peers.txt installed. Without it, LangSmith is "
    "the only peer.",
)
@click.option("--rounds", default=11, show_default=True, help="Rounds of the CPU measurement.")
@click.option("--spans", default=1_000_000, show_default=True, help="Spans behind the pages.")
def main(parts: tuple[str, ...], peers: Path | None, rounds: int, spans: int) -> None:
    if peers and any(name != "lo" for _, name in socket.if_nameindex()):
        _restart_on_loopback_only()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory(prefix="tracer-benchmark-") as folder:
        for part in parts or PARTS:
            PARTS[part](Bench(Path(folder), peers and peers.absolute(), rounds, spans))


def _restart_on_loopback_only() -> None:
    """Phoenix listens on every interface, so the peers get a network namespace of their own."""
    as_user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
    again = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", *sys.orig_argv]
    os.execvp("unshare", ["unshare", "--net", *as_user, *again])


main()
