"""The CPU that each tracer adds to the agent's process, through its flush."""

import random
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from statistics import median

import httpx

from benchmarks import servers
from benchmarks.harness import ROOT, Bench, table
from benchmarks.workload import WORKLOADS

COUNTS = {"short": 100, "fat": 20, "long": 1, "loop": 3}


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
    for way in ("sync", "async"):
        for shape, count in COUNTS.items():
            times = defaultdict(list)
            for turn in range(bench.rounds):
                # The slower peers, whose figures set no goal, are measured once.
                names = ["none", "tracer", *(peers if (turn, way) == (0, "sync") else peers[:1])]
                for name in random.sample(names, len(names)):
                    url = server.url if name == "tracer" else sink
                    times[name].append(bench.play(name, shape, url, count, way, server.token))
                    if name == "tracer":
                        servers.check_spans(server, count, count * WORKLOADS[shape].spans)
                    elif name != "none" and not httpx.get(f"{sink}/spans", timeout=300).json():
                        raise RuntimeError(f"{name} sent nothing.")
            base = median(times.pop("none"))
            added = {name: median(found) - base for name, found in times.items()}
            others = [added.get(name, "") for name in peers]
            ratio = added["langsmith"] / added["tracer"]
            yield [f"{shape}, {way}", base, added["tracer"], *others, ratio]
