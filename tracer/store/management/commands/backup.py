from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from tracer.store import backups
from tracer.store.management.refusing import RefusingCommand


class Command(RefusingCommand):
    help = "Write the whole database to one file. The server can keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **_: Any) -> str:
        rows = backups.back_up(file)
        return f"Wrote {rows:,} rows to {file}. Restoring them needs the key, which it lacks."
