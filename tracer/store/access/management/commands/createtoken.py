from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from tracer.store.access import people, tokens
from tracer.store.access.roles import Role


class Command(BaseCommand):
    help = "Print a new API token. Unlike `tracer token create`, it needs no token itself."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", required=True, help=", ".join(Role))

    def handle(self, *, name: str, role: str, **options: Any) -> str:
        return tokens.create(name, role, by=people.OWNER)[1]
