"""The CPU that each tracer adds to the agent's process, through its flush."""

import random
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median

import httpx

from benchmarks import servers
from benchmarks.harness import ROOT, Bench, Play, table
from benchmarks.workload import WORKLOADS

Times = dict[str, float]
COUNTS = {"short": 50, "fat": 10, "long": 1, "loop": 2}


def measure(bench: Bench) -> None:
    peers = ["langsmith", *(["phoenix", "langfuse", "mlflow"] if bench.peers else [])]
    head = ["Conversation", "No tracer", "Tracer", *peers, "LangSmith ÷ Tracer"]
    command = [sys.executable, "-m", "benchmarks.sink"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as sink:
        try:
            url = f"http://127.0.0.1:{int(sink.stdout.readline())}"
            with servers.tracer(bench) as server:
                table("CPU added, ms a conversation", head, _rows(bench, server, url, peers))
        finally:
            sink.terminate()


def _rows(
    bench: Bench, server: servers.Running, sink: str, peers: list[str]
) -> Iterator[list[object]]:
    """The clients take short turns, and each round is compared with its own baseline."""
    for way, others in (("sync", peers), ("async", peers[:1])):
        with ExitStack() as stack:
            urls = {"none": "", "tracer": server.url} | dict.fromkeys(others, sink)
            clients = {
                name: stack.enter_context(bench.client(name, url, way, server.token))
                for name, url in urls.items()
            }
            for shape in COUNTS:
                # The slower peers, whose figures set no goal, are measured once.
                usual = {name: clients[name] for name in ("none", "tracer", "langsmith")}
                players = [clients, *[usual] * (bench.rounds - 1)]
                rounds = [_round(each, shape, server, sink) for each in players]
                yield [f"{shape}, {way}", *_figures(rounds, peers)]


def _round(clients: dict[str, Play], shape: str, server: servers.Running, sink: str) -> Times:
    """Each client's turn, in a random order, with a check that its spans arrived."""
    count, times = COUNTS[shape], {}
    for name in random.sample(list(clients), len(clients)):
        times[name] = clients[name](shape, count)
        if name == "tracer":
            servers.check_spans(server, count, count * WORKLOADS[shape].spans)
        elif name != "none" and not httpx.get(f"{sink}/spans", timeout=300).json():
            raise RuntimeError(f"{name} sent nothing.")
    return times


def _figures(rounds: list[Times], peers: list[str]) -> list[object]:
    added = {
        name: median(times[name] - times["none"] for times in rounds if name in times)
        for name in rounds[0]
    }
    base = median(times["none"] for times in rounds)
    costs = [added.get(name, "") for name in ("tracer", *peers)]
    return [base, *costs, added["langsmith"] / added["tracer"]]
