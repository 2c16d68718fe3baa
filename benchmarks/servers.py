"""Tracer, Phoenix and MLflow as running servers, measured in the same way."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil
import psycopg

from benchmarks.harness import NO_TELEMETRY, Bench
from tests.support.waiting import free_port

_PATIENCE_SECONDS = 900


@dataclass
class Running:
    url: str
    process: subprocess.Popen[bytes]
    folder: Path
    database: str | Path
    """A PostgreSQL address or a SQLite file."""
    start_seconds: float
    token: str = ""

    def client(self) -> httpx.Client:
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        options = {"timeout": 300, "trust_env": False, "follow_redirects": True}
        return httpx.Client(base_url=self.url, headers=headers, **options)

    def post(
        self, path: str, bodies: Iterable[bytes], headers: dict[str, str], senders: int = 1
    ) -> None:
        with self.client() as client, ThreadPoolExecutor(senders) as pool:
            replies = pool.map(
                lambda body: client.post(path, content=body, headers=headers), bodies
            )
            for reply in replies:
                reply.raise_for_status()

    def query(self, sql: str) -> Any:
        if isinstance(self.database, Path):
            with closing(sqlite3.connect(self.database, timeout=60)) as lite:
                return lite.execute(sql).fetchone()[0]
        with psycopg.connect(self.database, autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchone()[0] if cursor.description else None

    def disk_bytes(self) -> int:
        """Tables and indexes, with the free space in them, but not the write-ahead log."""
        if isinstance(self.database, Path):
            return self.query("PRAGMA page_count") * self.query("PRAGMA page_size")
        self.query("VACUUM")
        return int(self.query("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"))

    def memory_bytes(self) -> int:
        root = psutil.Process(self.process.pid)
        return sum(each.memory_full_info().pss for each in [root, *root.children(recursive=True)])

    def await_count(self, sql: str, expected: int) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (found := self.query(sql)) < expected:
            if time.monotonic() > deadline:
                raise RuntimeError(f"Only {found} of {expected} arrived: {sql}")
            time.sleep(0.1)


@contextmanager
def tracer(bench: Bench, postgres: str | None = None) -> Iterator[Running]:
    folder, port = bench.subfolder("tracer"), free_port()
    agents = Path(__file__).with_name("registered.py")
    command = [Path(sys.executable).with_name("tracer"), "serve", "--no-demo", "--agents", agents]
    settings = {"TRACER_DATA": str(folder), "TRACER_DATABASE_URL": postgres or ""}
    settings["PYTHONPATH"] = str(agents.parent.parent)
    database = postgres or folder / "tracer.sqlite3"
    with _serve([*command, "--port", port], settings, folder, port, database) as server:
        _await_page(server.process, f"{server.url}/healthz")
        server.token = json.loads((folder / "server.json").read_bytes())["token"]
        yield server
    if b" ERROR " in (log := (folder / "log").read_bytes()):
        raise RuntimeError(f"Tracer logged an error:\n{log[-3000:].decode()}")


@contextmanager
def phoenix(bench: Bench, postgres: str | None = None) -> Iterator[Running]:
    folder, port = bench.subfolder("phoenix"), free_port()
    settings = {"PHOENIX_HOST": "127.0.0.1", "PHOENIX_PORT": str(port)}
    settings |= {"PHOENIX_GRPC_PORT": str(free_port()), "PHOENIX_WORKING_DIR": str(folder)}
    if postgres:
        settings["PHOENIX_SQL_DATABASE_URL"] = postgres
    command = [f"{bench.peers}/bin/phoenix", "serve"]
    with _serve(command, settings, folder, port, postgres or folder / "phoenix.db") as server:
        yield server


@contextmanager
def mlflow(bench: Bench) -> Iterator[Running]:
    folder, port = bench.subfolder("mlflow"), free_port()
    database = folder / "mlflow.db"
    command = [f"{bench.peers}/bin/mlflow", "server", "--host", "127.0.0.1", "--port", port]
    command += ["--backend-store-uri", f"sqlite:///{database}"]
    settings = {"PATH": f"{bench.peers}/bin:{os.environ['PATH']}"}
    with _serve(command, settings, folder, port, database) as server:
        yield server


@contextmanager
def _serve(
    command: Sequence[object], settings: dict[str, str], folder: Path, port: int, db: str | Path
) -> Iterator[Running]:
    url, began = f"http://127.0.0.1:{port}", time.perf_counter()
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(
            list(map(str, command)),
            env=os.environ | NO_TELEMETRY | settings,
            cwd=folder,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        _await_page(process, url)
        yield Running(url, process, folder, db, time.perf_counter() - began)
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _await_page(process: subprocess.Popen[bytes], url: str) -> None:
    with httpx.Client(trust_env=False, follow_redirects=True) as client:
        while process.poll() is None:
            with suppress(httpx.TransportError):
                if client.get(url).status_code == 200:
                    return
            time.sleep(0.05)
    raise RuntimeError(f"{process.args} ended with status {process.returncode}.")


def check_spans(server: Running, threads: int, expected: int) -> None:
    """Read the newest threads through the API, and fail unless every span is there."""
    with server.client() as api:
        found, after = 0, {}
        while threads:
            page = api.get("/api/v1/threads", params={"limit": min(threads, 500), **after}).json()
            for each in page["items"]:
                runs = api.get(f"/api/v1/threads/{each['id']}").json()["runs"]
                found += sum(span["status"] == "ok" for run in runs for span in run["spans"])
            threads = threads - len(page["items"]) if page["next"] else 0
            after = {"after": page["next"]}
    if found != expected:
        raise RuntimeError(f"Tracer has {found} of {expected} spans.")
