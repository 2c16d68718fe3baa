"""Writes this version's archive of stored data: `python -m tests.store.earlier.remake`.

It holds a data folder with a key of its own, a backup and an export. The archive of a released
version is never written again: every later version must open it as it is.
"""

import shutil
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.support.server import Server

HERE = Path(__file__).parent


def remake(folder):
    agent = shutil.copy(HERE / "shop.py", folder)
    with Server(folder, "--agents", agent, env={"TRACER_EXAMPLES": "0"}) as server:
        thread = server.run("shop", "Track 17 for ana@corp.example")
        server.cli("replay", thread["id"], "--without", "PIIMiddleware[email]")
        run = server.run("shop", "Refund 17", thread)["runs"][0]
        server.api.post(f"runs/{run['id']}/notes", json={"text": "Walnut"}).raise_for_status()
        file = folder / "thread.json"
        server.cli("export", thread["id"], "--replayable", "--reason", "A fixture", "-o", file)
    server.manage("backup", folder / "backup")

    with tarfile.open(HERE / f"{version('middleware-tracer')}.tar.xz", "w:xz") as archive:
        for name in ("data/key", "data/tracer.sqlite3", "backup", "thread.json"):
            archive.add(folder / name, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        remake(Path(scratch))
