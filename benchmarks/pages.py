"""Pages, the API and the command, on a store with many spans and some very large runs."""

import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from statistics import median

import httpx

from benchmarks import batches, servers, workload
from benchmarks.harness import Bench, milliseconds, percentile, table
from benchmarks.workload import WORKLOADS
from tests.support.services import PostgreSQL

_SAMPLES = 60
_LARGE = {
    "50 runs": WORKLOADS["long"],
    "50 other runs": WORKLOADS["long"],
    "500 runs": replace(WORKLOADS["long"], turns=500, tool_rounds=0, message_bytes=200),
    "5,000 spans": replace(WORKLOADS["short"], tool_rounds=500),
    "5 MB result": replace(WORKLOADS["short"], tool_rounds=1, tool_result_bytes=5_000_000),
}


def measure(bench: Bench) -> None:
    large = {
        name: batches.recorded(shape, range(seed, seed + 1))
        for seed, (name, shape) in enumerate(_LARGE.items(), 900_000)
    }
    short = batches.recorded(WORKLOADS["short"], range(1_000), together=100)
    with PostgreSQL() as postgres:
        found = [_timed(bench, each, large, short) for each in (None, postgres.new_database())]
    head = ["Request", "SQLite, median", "SQLite, p95", "PostgreSQL, median", "PostgreSQL, p95"]
    rows = ([name, *found[0][name], *found[1][name]] for name in found[0])
    table(f"Milliseconds at {bench.spans:,} spans", head, rows)


def _timed(
    bench: Bench, database: str | None, large: dict[str, list[bytes]], short: list[bytes]
) -> dict[str, tuple[float, float]]:
    with servers.tracer(bench, database) as server, server.client() as client:
        threads = {}
        for name, bodies in large.items():
            batches.post(server, bodies)
            threads[name] = _newest(client, 1)[0]
        endless = (body for _ in count() for body in batches.renamed(short))
        batches.post(server, islice(endless, bench.spans // WORKLOADS["short"].spans // 100 + 1))
        if database:
            server.query("ANALYZE")
        found = {}
        for name, paths in _requests(threads, _newest(client, _SAMPLES)):
            times = [
                milliseconds(lambda path=path: client.get(path).raise_for_status())
                for path in (paths * _SAMPLES)[:_SAMPLES]
            ]
            found[name] = (median(times), percentile(times, 0.9499))
        for words in (["threads"], ["show", threads["50 runs"]]):
            times = [milliseconds(lambda words=words: _command(server, words)) for _ in range(4)]
            found[f"`tracer {words[0]}`"] = (median(times), max(times))
        return found


def _newest(client: httpx.Client, limit: int) -> list[str]:
    items = client.get("/api/v1/threads", params={"limit": limit}).json()["items"]
    return [each["id"] for each in items]


def _requests(large: dict[str, str], short: list[str]) -> Iterator[tuple[str, list[str]]]:
    words = workload.text("question T7-0", 200).split()
    yield "Run list", ["/"]
    yield "Run list, filtered", ["/?middleware=ModelSwap&effect=changed", "/?status=failed"]
    yield "Search", [f"/?q={word.strip('.')}" for word in words if word.isalpha()]
    yield "Run page", [f"/threads/{each}" for each in short]
    yield "Audit queue", ["/audit"]
    yield "Middleware page", ["/middleware"]
    for name in ("50 runs", "500 runs", "5,000 spans", "5 MB result"):
        yield f"Run page, {name}", [f"/threads/{large[name]}"]
    yield "Compare, 50 runs each", [f"/compare?a={large['50 runs']}&b={large['50 other runs']}"]
    yield "API: threads", ["/api/v1/threads"]
    yield "API: a thread of 50 runs", [f"/api/v1/threads/{large['50 runs']}"]
    yield "API: its audit", [f"/api/v1/threads/{large['50 runs']}/audit"]


def _command(server: servers.Running, words: list[str]) -> None:
    environment = os.environ | {"TRACER_DATA": str(server.folder)}
    program = Path(sys.executable).with_name("tracer")
    subprocess.run([program, *words], env=environment, stdout=subprocess.DEVNULL, check=True)
