"""People, their one-time links, tokens and the access log."""

import re
from typing import Any, ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from tracer import limits
from tracer.store.access.roles import Actor, Role


class People(BaseUserManager["Person"]):
    def get_by_natural_key(self, username: str | None) -> "Person":
        return self.get(name__iexact=username)

    def create_superuser(self, name: str, password: str | None = None, **_: Any) -> "Person":
        """For `manage.py createsuperuser`."""
        person = Person(name=name, role=Role.ADMIN)
        person.set_password(password)
        person.save()
        return person


class Person(AbstractBaseUser):
    name = models.CharField(max_length=limits.NAME_LENGTH, unique=True)
    role = models.CharField(max_length=16, choices=Role)
    created = models.DateTimeField(default=timezone.now)

    objects: ClassVar[People] = People()
    USERNAME_FIELD = "name"

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="person_name_in_any_case")]

    @property
    def actor(self) -> Actor:
        return Actor(self.name, self.role)


class SignInLink(models.Model):
    digest = models.CharField(max_length=64, primary_key=True)
    person = models.ForeignKey(Person, models.CASCADE, related_name="links")
    expires = models.DateTimeField()

    def __str__(self) -> str:
        return f"Sign-in link for {self.person}"


class Token(models.Model):
    name = models.CharField(max_length=limits.NAME_LENGTH)
    role = models.CharField(max_length=16, choices=Role)
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=4, help_text="The last characters, to recognise it by.")
    created = models.DateTimeField(default=timezone.now)
    used = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name

    @property
    def actor(self) -> Actor:
        # The suffix keeps a token apart from a person of the same name in the log.
        suffix = " (token)"
        return Actor(self.name[: limits.NAME_LENGTH - len(suffix)] + suffix, self.role)


class LogEntry(models.Model):
    """Holds no reference to a thread or a person, so that it outlives them."""

    number = models.BigIntegerField(primary_key=True)
    time = models.DateTimeField()
    actor = models.TextField()
    action = models.CharField(max_length=64, db_index=True)
    subject = models.TextField()
    reason = models.TextField()
    details = models.JSONField()
    digest = models.CharField(max_length=64, help_text="Covers this entry and the one before.")

    def __str__(self) -> str:
        return f"{self.number}: {self.actor} {self.action} {self.subject}"

    @property
    def names_thread(self) -> bool:
        return re.fullmatch("[0-9a-f]{32}", self.subject) is not None

    @property
    def described(self) -> list[tuple[str, str]]:
        return [
            (name, ", ".join(map(str, detail)) if isinstance(detail, list) else str(detail))
            for name, detail in self.details.items()
        ]


class LogHead(models.Model):
    """The one row that says where the log ends. Writers take turns by locking it."""

    number = models.BigIntegerField(default=0)
    digest = models.CharField(max_length=64, default="")

    def __str__(self) -> str:
        return f"{self.number} entries"
