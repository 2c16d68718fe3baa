"""People, and the one-time links that they first sign in with."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.db import IntegrityError, transaction
from django.utils import timezone

from tracer.errors import ConflictError, NotFoundError
from tracer.store.access import log
from tracer.store.access.credentials import digest_of, parse_name
from tracer.store.access.models import Person, SignInLink
from tracer.store.access.roles import PERSON_ROLES, Role, parse_role

OWNER = "owner"
"""The admin that stands for whoever can run commands on the server."""
LINK_LIFETIME = timedelta(days=3)


def everyone() -> list[Person]:
    return list(Person.objects.order_by("created"))


def get(person_id: int) -> Person:
    person = Person.objects.filter(pk=person_id).first()
    if person is None:
        raise NotFoundError(f"There is no person {person_id}.")
    return person


def owner() -> Person:
    defaults = {"name": OWNER, "role": Role.ADMIN, "password": make_password(None)}
    return Person.objects.get_or_create(name__iexact=OWNER, defaults=defaults)[0]


@transaction.atomic
def add(name: str, role: str, *, by: str) -> Person:
    name, role = parse_name(name), parse_role(role, PERSON_ROLES)
    try:
        person = Person.objects.create(name=name, role=role, password=make_password(None))
    except IntegrityError:
        problem = f"There is already a person named {name}."
        raise ConflictError.about("name", problem) from None
    log.append(by, "person added", name, details={"role": role})
    return person


@transaction.atomic
def change_role(person: Person, role: str, *, by: str) -> None:
    role = parse_role(role, PERSON_ROLES)
    if role != person.role:
        _spare_owner(person)
        log.append(by, "role changed", person.name, details={"from": person.role, "to": role})
        person.role = role
        person.save(update_fields=["role"])


@transaction.atomic
def remove(person: Person, *, by: str) -> None:
    _spare_owner(person)
    log.append(by, "person removed", person.name, details={"role": person.role})
    person.delete()


def _spare_owner(person: Person) -> None:
    if person.name.lower() == OWNER:
        raise ConflictError("The owner stays an admin, so that nobody is ever locked out.")


@transaction.atomic
def sign_in_link(person: Person, *, by: str) -> str:
    """A new one-time link, which replaces the person's earlier ones."""
    code = secrets.token_hex(32)
    person.links.all().delete()
    person.links.create(digest=digest_of(code), expires=timezone.now() + LINK_LIFETIME)
    log.append(by, "sign-in link created", person.name)
    return f"{settings.TRACER_PUBLIC_URL}/sign-in/{code}"


def redeem(code: str) -> Person | None:
    """Use a link up. Of several requests with one code, only one gets the person."""
    links = SignInLink.objects.filter(digest=digest_of(code), expires__gt=timezone.now())
    link = links.select_related("person").first()
    return link.person if link and links.delete()[0] else None
