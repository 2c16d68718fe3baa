"""Roles, and the permissions that each one grants."""

from dataclasses import dataclass
from typing import Literal, get_args

from django.db.models import TextChoices

from tracer.errors import ForbiddenError, InvalidError

Permission = Literal["read", "run", "review", "reveal", "ingest", "manage"]
PERMISSIONS: tuple[Permission, ...] = get_args(Permission)


class Role(TextChoices):
    ADMIN = "admin"
    DEVELOPER = "developer"
    AUDITOR = "auditor"
    INGEST = "ingest"


GRANTS: dict[str, tuple[Permission, ...]] = {
    Role.ADMIN: PERMISSIONS,
    Role.DEVELOPER: ("read", "run", "ingest"),
    Role.AUDITOR: ("read", "review", "reveal"),
    Role.INGEST: ("ingest",),
}

PERSON_ROLES = (Role.ADMIN, Role.DEVELOPER, Role.AUDITOR)
"""A person with the ingest role could open no page, so only tokens have it."""

_ACTIONS: dict[Permission, str] = {
    "read": "read recordings",
    "run": "run, replay or change threads",
    "review": "review the audit",
    "reveal": "reveal raw values",
    "ingest": "send recordings",
    "manage": "administer Tracer",
}


@dataclass(frozen=True)
class Actor:
    """The person or token behind a request. It is false when nobody is signed in."""

    name: str = ""
    role: str = ""

    def __bool__(self) -> bool:
        return bool(self.role)

    def can(self, permission: Permission) -> bool:
        return permission in GRANTS.get(self.role, ())

    def require(self, permission: Permission) -> None:
        if not self.can(permission):
            able = " or ".join(role for role, grants in GRANTS.items() if permission in grants)
            raise ForbiddenError(
                f"The {self.role} role may not {_ACTIONS[permission]}. That takes the {able} role."
            )


NOBODY = Actor()


def parse_role(text: str, among: tuple[Role, ...] = tuple(Role)) -> Role:
    name = text.strip().lower()
    if name not in among:
        problem = f"The role must be one of {', '.join(among)}."
        raise InvalidError.about("role", problem)
    return Role(name)
