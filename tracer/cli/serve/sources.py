"""Notices when the files that define agents change."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator, Sequence
from importlib.machinery import PathFinder
from pathlib import Path

_INTERVAL_SECONDS = 1.0


class Sources:
    def __init__(self, names: Sequence[str]) -> None:
        self._roots = [root for name in names for root in _roots(name)]
        self._seen = self._scan()
        self._next_scan = 0.0

    def changed(self) -> bool:
        if time.monotonic() < self._next_scan:
            return False
        before, self._seen = self._seen, self._scan()
        self._next_scan = time.monotonic() + _INTERVAL_SECONDS
        return before != self._seen

    def _scan(self) -> dict[Path, int]:
        times = {}
        for root in self._roots:
            for file in _python_files(root):
                with contextlib.suppress(OSError):  # Editors save by replacing the file.
                    times[file] = file.stat().st_mtime_ns
        return times


def _roots(name: str) -> list[Path]:
    """Where a file, folder or module is. No user code is imported to find out."""
    if Path(name).exists():
        return [Path(name)]
    spec = PathFinder.find_spec(name.partition(".")[0], [str(Path.cwd()), *sys.path])
    if spec is None:
        return []
    return [Path(place) for place in spec.submodule_search_locations or [str(spec.origin)]]


def _python_files(root: Path) -> Iterator[Path]:
    if root.suffix == ".py":
        yield from root.parent.glob("*.py")  # A single file may import its neighbours.
        return
    for folder, inner, files in os.walk(root):
        inner[:] = [
            name
            for name in inner
            if name.isidentifier()
            and name != "node_modules"
            and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        yield from (Path(folder, name) for name in files if name.endswith(".py"))
