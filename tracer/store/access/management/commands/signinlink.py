from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from tracer.store.access import people
from tracer.store.access.models import Person


class Command(BaseCommand):
    help = "Print a link that signs a person in once."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", nargs="?", help="Whom the link is for (default: the owner).")

    def handle(self, *, name: str | None, **options: Any) -> str:
        people.owner()
        try:
            person = Person.objects.get_by_natural_key((name or people.OWNER).strip())
        except Person.DoesNotExist:
            raise CommandError(f"There is no person named {name}.") from None
        return people.sign_in_link(person, by=people.OWNER)
