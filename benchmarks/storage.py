"""Each server's start, idle memory, rate of ingest and disk."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from benchmarks import batches, servers, workload
from benchmarks.client import WARM_UP
from benchmarks.harness import Bench, milliseconds, table
from benchmarks.workload import WORKLOADS
from tests.support.services import PostgreSQL

SHAPES = ("short", "long", "fat")
TRACER_COUNTS = {"short": 300, "long": 2, "fat": 10}
PEER_COUNTS = {"short": 100, "long": 1, "fat": 3}
_INGESTED = 2_500
"""It keeps Tracer busy for about as long as the peers' count keeps the fastest of them."""
_SETTLE_SECONDS = 5
_SENDERS = 2


@dataclass
class Figures:
    name: str
    start_seconds: float
    idle_mb: float
    a_second: float = 0.0
    kb: dict[str, float] = field(default_factory=dict)


def measure(bench: Bench) -> None:
    head = ["Server", "First page, s", "Idle, MB", "Short conversations a second"]
    head += [f"{shape}, KB" for shape in SHAPES]
    with PostgreSQL() as postgres:
        found = list(_all(bench, postgres))
    rows = [[f.name, f.start_seconds, f.idle_mb, f.a_second, *f.kb.values()] for f in found]
    table("Servers", head, rows)
    if bench.peers:
        phoenix, fastest = found[2], max(each.a_second for each in found[2:])
        rows = [
            [
                ours.name,
                phoenix.start_seconds / ours.start_seconds,
                phoenix.idle_mb / ours.idle_mb,
                ours.a_second / fastest,
                *(phoenix.kb[shape] / ours.kb[shape] for shape in SHAPES),
            ]
            for ours in found[:2]
        ]
        title = "Times better than Phoenix on PostgreSQL; for ingest, than the fastest peer"
        table(title, ["Server", "Start", "Memory", "Ingest", *SHAPES], rows)


def growth(bench: Bench) -> None:
    def rows(server: servers.Running) -> Iterator[list[object]]:
        for name, play in (("Recorded elsewhere", _recorded), ("Run by workers", _by_workers)):
            play(server, 5, seed=1)
            sizes = []
            for turns, copies in ((20, 3), (200, 1)):
                before = server.disk_bytes()
                for copy in range(copies):
                    play(server, turns, seed=turns + copy)
                sizes.append((server.disk_bytes() - before) / copies / 1000)
            yield [name, *sizes, sizes[1] / sizes[0]]

    with servers.tracer(bench) as server:
        table("Growth, KB a thread", ["Thread", "20 turns", "200 turns", "Ratio"], rows(server))


def _recorded(server: servers.Running, turns: int, seed: int) -> None:
    shape = replace(WORKLOADS["long"], turns=turns)
    batches.post(server, batches.recorded(shape, range(seed, seed + 1)))


def _by_workers(server: servers.Running, turns: int, seed: int) -> None:
    done = "SELECT count(*) FROM store_run WHERE status = 'completed'"
    before, path = server.query(done), "/api/v1/threads"
    with server.client() as api:
        for prompt in workload.prepare(replace(WORKLOADS["long"], turns=turns), seed):
            first = {"agent": "support"} if path.endswith("threads") else {}
            reply = api.post(path, json={"text": prompt, **first}).raise_for_status()
            path = f"/api/v1/threads/{reply.json()['id']}/runs"
    server.await_count(done, before + turns)


def _all(bench: Bench, postgres: PostgreSQL) -> Iterator[Figures]:
    for name, database in (("PostgreSQL", postgres.new_database()), ("SQLite", None)):
        with servers.tracer(bench, database) as server:
            yield _tracer(bench, server, _idle(f"Tracer on {name}", server))
    if not bench.peers:
        return
    requests = {shape: _otlp_requests(bench, shape) for shape in SHAPES}
    for name, start in (
        ("Phoenix on PostgreSQL", lambda: servers.phoenix(bench, postgres.new_database())),
        ("Phoenix on SQLite", lambda: servers.phoenix(bench)),
        ("MLflow on SQLite", lambda: servers.mlflow(bench)),
    ):
        with start() as server:
            yield _peer(server, _idle(name, server), requests)


def _idle(name: str, server: servers.Running) -> Figures:
    time.sleep(_SETTLE_SECONDS)
    return Figures(name, server.start_seconds, server.memory_bytes() / 1e6)


def _tracer(bench: Bench, server: servers.Running, figures: Figures) -> Figures:
    short, count = WORKLOADS["short"], _INGESTED
    warm_up, *bodies = batches.recorded(short, range(count + 20), together=20)
    batches.post(server, [warm_up])
    figures.a_second = count * 1000 / milliseconds(lambda: batches.post(server, bodies, _SENDERS))
    servers.check_spans(server, count, count * short.spans)
    for shape, count in TRACER_COUNTS.items():
        before = server.disk_bytes()
        with bench.client("tracer", server.url, token=server.token) as play:
            play(shape, count)
        share = count + WARM_UP if shape == "short" else count
        figures.kb[shape] = (server.disk_bytes() - before) / share / 1000
    return figures


def _otlp_requests(bench: Bench, shape: str) -> list[tuple[bytes, int]]:
    """Each request's body and number of spans. The first is the client's warm-up."""
    folder = bench.subfolder("otlp")
    with bench.client("otlp_files", str(folder)) as play:
        play(shape, PEER_COUNTS[shape])
    return [(path.read_bytes(), int(path.name.split("-")[1])) for path in sorted(folder.iterdir())]


def _peer(
    server: servers.Running, figures: Figures, requests: dict[str, list[tuple[bytes, int]]]
) -> Figures:
    stored = "SELECT count(*) FROM spans"
    headers = {"Content-Type": "application/x-protobuf", "x-mlflow-experiment-id": "0"}

    def store(some: list[tuple[bytes, int]]) -> None:
        expected = server.query(stored) + sum(spans for _, spans in some)
        server.post("/v1/traces", (body for body, _ in some), headers, _SENDERS)
        server.await_count(stored, expected)

    for shape, count in PEER_COUNTS.items():
        store(requests[shape][:1])
        before = server.disk_bytes()
        took = milliseconds(lambda shape=shape: store(requests[shape][1:]))
        figures.kb[shape] = (server.disk_bytes() - before) / count / 1000
        if shape == "short":
            figures.a_second = count * 1000 / took
    return figures
