from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from tracer.store import backups
from tracer.store.management.refusing import RefusingCommand


class Command(RefusingCommand):
    help = "Fill the database from a backup. Stop the server and put the key in place first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--replace", action="store_true", help="discard what it holds now")

    def handle(self, *, file: Path, replace: bool, **_: Any) -> str:
        return f"Restored {backups.restore(file, replace=replace):,} rows."
