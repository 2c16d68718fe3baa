"""The CPU that each tracer adds to the agent's process, through its flush."""

import random
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median

import httpx

from benchmarks import servers
from benchmarks.harness import ROOT, Bench, table
from benchmarks.workload import WORKLOADS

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
            for shape, count in COUNTS.items():
                bases, added = [], defaultdict(list)
                for turn in range(bench.rounds):
                    # The slower peers, whose figures set no goal, are measured once.
                    names = list(clients)[: 3 if turn else None]
                    random.shuffle(names)
                    times = {}
                    for name in names:
                        times[name] = clients[name](shape, count)
                        if name == "tracer":
                            servers.check_spans(server, count, count * WORKLOADS[shape].spans)
                        elif name in others and not httpx.get(f"{sink}/spans", timeout=300).json():
                            raise RuntimeError(f"{name} sent nothing.")
                    bases.append(times.pop("none"))
                    for name, time in times.items():
                        added[name].append(time - bases[-1])
                cost = {name: median(found) for name, found in added.items()}
                row = [cost.get(name, "") for name in ("tracer", *peers)]
                yield [f"{shape}, {way}", median(bases), *row, cost["langsmith"] / cost["tracer"]]
