"""The base of the store's commands."""

from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import OperationalError

from tracer.errors import RefusalError


class RefusingCommand(BaseCommand):
    """Prints a refusal, or a fault of a file or the database, as one line with no traceback."""

    requires_system_checks = []

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except (RefusalError, OSError, OperationalError) as error:
            raise CommandError(error) from error
