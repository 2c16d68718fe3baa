import os
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandParser


class Command(BaseCommand):
    help = "Start `tracer serve`. Django's own development server has no sockets and no worker."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("addrport", nargs="?", default="8000", help="PORT or HOST:PORT")
        parser.add_argument("--noreload", action="store_true", help="Do not watch agents' files.")

    def handle(self, *, addrport: str, noreload: bool, **options: Any) -> None:
        host, _, port = addrport.rpartition(":")
        reload = "--no-reload" if noreload else "--reload"
        arguments = ["--host", host or "127.0.0.1", "--port", port, reload]
        # A new process, because `tracer serve` sets variables before the settings are read.
        os.execv(sys.executable, [sys.executable, "-m", "tracer.cli.serve", *arguments])
