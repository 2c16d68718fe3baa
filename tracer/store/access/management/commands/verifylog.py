from typing import Any

from django.core.management.base import BaseCommand, CommandError

from tracer.store.access import log


class Command(BaseCommand):
    help = "Check the access log's hash chain, and print the hash of its last entry."
    requires_system_checks: list[str] = []

    def handle(self, **options: Any) -> str:
        verdict = log.verify()
        if not verdict.intact:
            raise CommandError(verdict.message)
        return f"{verdict.message}\n{verdict.head}"
