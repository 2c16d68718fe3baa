"""The data folder, and how programs on this machine find the server that uses it."""

import json
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import platformdirs

SERVER_FILE = "server.json"


class Server(NamedTuple):
    url: str
    token: str
    """Empty when only an address is known."""


def data_folder() -> Path:
    named = os.environ.get("TRACER_DATA", "").strip()
    return Path(named or platformdirs.user_data_dir("tracer")).expanduser().absolute()


def find_server(url: str | None = None, token: str | None = None) -> Server | None:
    """Find a server by the arguments, else by the environment, else by the data folder."""
    url = (url or os.environ.get("TRACER_URL", "")).strip().rstrip("/")
    token = (token or os.environ.get("TRACER_TOKEN", "")).strip()
    if url and "://" not in url:
        url = f"http://{url}"
    local = local_server()
    # The owner's token goes only to the server that issued it.
    if local and url.replace("://localhost:", "://127.0.0.1:") in ("", local.url):
        return Server(local.url, token or local.token)
    return Server(url, token) if url else None


def local_server() -> Server | None:
    """The server that last ran on the data folder. It may have stopped since."""
    try:
        return Server(**json.loads((data_folder() / SERVER_FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def announce(server: Server) -> None:
    write_private(data_folder() / SERVER_FILE, json.dumps(server._asdict()))


def write_private(path: Path, text: str, *, replace: bool = True) -> None:
    """Write a file that only its owner can read, and that nobody sees half written."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        (os.replace if replace else os.link)(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
