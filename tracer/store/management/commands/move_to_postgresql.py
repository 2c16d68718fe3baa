import os
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connection

from tracer.store import backups
from tracer.store.management.refusing import RefusingCommand


class Command(RefusingCommand):
    help = "Copy the SQLite database in TRACER_DATA to TRACER_DATABASE_URL. Stop the server first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--replace", action="store_true", help="discard what PostgreSQL holds")

    def handle(self, *, replace: bool, **_: Any) -> str:
        if connection.vendor != "postgresql":
            raise CommandError("Set TRACER_DATABASE_URL to the PostgreSQL database to move to.")
        with TemporaryDirectory(dir=settings.TRACER_DATA) as folder:
            file = Path(folder, "backup")
            # Settings name one database, so a second process reads the other.
            done = subprocess.run(
                [sys.executable, "-m", "django", "backup", file],
                env=os.environ | {"TRACER_DATABASE_URL": ""},
                capture_output=True,
                text=True,
            )
            if done.returncode:
                raise CommandError(done.stderr.strip().removeprefix("CommandError: "))
            rows = backups.restore(file, replace=replace)
        return (
            f"Copied {rows:,} rows. The SQLite file is unchanged: delete it once you are content."
        )
