"""What every benchmark shares: the options, the clients, and tables of figures."""

import itertools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.client import FIGURE

Play = Callable[[str, int], float]
ROOT = Path(__file__).parent.parent
NO_TELEMETRY = {
    "LANGSMITH_TRACING": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "DO_NOT_TRACK": "true",
}
_seeds = itertools.count(10_000, 10_000)


@dataclass(frozen=True)
class Bench:
    folder: Path
    peers: Path | None
    """The virtual environment that `peers.txt` is installed in."""
    rounds: int
    spans: int

    @contextmanager
    def client(self, tracer: str, url: str, way: str = "sync", token: str = "") -> Iterator[Play]:
        """A process that plays conversations with fresh text, and tells its CPU ms for each."""
        own = tracer in ("none", "tracer", "langsmith") or self.peers is None
        python = sys.executable if own else self.peers / "bin" / "python"
        mine = {"TRACER_TOKEN": token, "TRACER_DATA": str(self.folder / "client")}
        with subprocess.Popen(
            [python, "-m", "benchmarks.client", tracer, url, way],
            env=os.environ | NO_TELEMETRY | mine,
            cwd=ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:

            def play(shape: str, count: int) -> float:
                print(shape, count, next(_seeds), file=process.stdin, flush=True)
                for line in process.stdout:
                    if line.startswith(FIGURE):
                        return float(line.removeprefix(FIGURE))
                raise RuntimeError(f"The client for {tracer} failed.")

            yield play

    def subfolder(self, name: str) -> Path:
        path = self.folder / f"{name}-{next(_seeds)}"
        path.mkdir()
        return path


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def percentile(values: Iterable[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[min(len(ordered) - 1, int(share * len(ordered)))]


def table(title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(head)} |\n{'|---' * len(head)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}"
    return str(value)
