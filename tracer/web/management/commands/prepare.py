from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import BaseCommand
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from tracer.analysis.privacy.detectors.scanner import Scanner
from tracer.errors import InvalidError
from tracer.store import keys


class Command(BaseCommand):
    help = "Migrate the database, and refuse a wrong key or pattern. Run it before each start."
    requires_system_checks: list[str] = []

    def handle(self, **options: Any) -> None:
        try:
            Scanner(settings.TRACER_PATTERNS)
        except InvalidError as error:
            raise InvalidError(f"TRACER_PATTERNS: {error}") from None
        # Asking is much quicker than a migration that has nothing to do.
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0)
        keys.check()
