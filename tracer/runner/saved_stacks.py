"""Keeps stacks by name, with every version."""

import datetime as dt
import re
import unicodedata
from dataclasses import dataclass

from django.db import IntegrityError, transaction
from django.db.models import Max
from msgspec.structs import replace

from tracer import limits
from tracer.errors import ConflictError, InvalidError, NotFoundError
from tracer.runner import sealed, unmasking
from tracer.runner.catalog import listed, spelled
from tracer.runner.models import StackVersion
from tracer.runner.orders import Stack


@dataclass(frozen=True)
class Version:
    stack: Stack
    author: str
    created: dt.datetime


def save(name: str, stack: Stack, author: str) -> Stack:
    """Save a stack from `stacks.checked` as the next version, unless nothing has changed."""
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not re.fullmatch(r"\w[\w .-]*", name) or len(name) > limits.NAME_LENGTH // 2:
        most = limits.NAME_LENGTH // 2
        problem = f"A name has up to {most} letters, digits, spaces, dots and dashes."
        raise InvalidError.about("name", problem)
    if masks := unmasking.masks_in(stack):
        problem = f"A saved stack belongs to no thread, so it cannot hold {listed(masks)}."
        raise InvalidError.about("name", problem)
    name = spelled(name, _names()) or name
    row = StackVersion.objects.filter(name=name).order_by("version").last()
    last = _version(row).stack if row else Stack("")
    if last.is_like(stack) and last.agent == stack.agent:
        return last
    stack = replace(stack, name=name, version=last.version + 1)
    try:
        with transaction.atomic():
            body = sealed.dump(None, stack)
            StackVersion.objects.create(name=name, version=stack.version, body=body, author=author)
    except IntegrityError:
        raise ConflictError(f"Someone else has just saved {stack.label}. Try again.") from None
    return stack


def get(reference: str) -> Stack:
    """A saved stack, by `NAME` for the latest version or by `NAME@VERSION`."""
    name, _, number = reference.partition("@")
    history = versions(name)
    for each in history:
        if number.strip() in ("", str(each.stack.version)):
            return each.stack
    newest = history[0].stack
    erased = ", less those that were erased" * (len(history) < newest.version)
    raise NotFoundError(f"The stack {newest.name} has versions 1 to {newest.version}{erased}.")


def versions(name: str) -> list[Version]:
    """Every version of a saved stack, the latest first."""
    names = _names()
    if not (found := spelled(name, names)):
        raise NotFoundError(f'No stack is saved as "{name}". The saved ones: {listed(names)}.')
    return [_version(row) for row in StackVersion.objects.filter(name=found).order_by("-version")]


def latest() -> list[Version]:
    """The latest version of each saved stack, by name."""
    ids = StackVersion.objects.values("name").annotate(last=Max("id")).values("last")
    return [_version(row) for row in StackVersion.objects.filter(id__in=ids).order_by("name")]


def delete(name: str) -> None:
    """Forget a saved stack. Runs that used it keep their own copy."""
    StackVersion.objects.filter(name=get(name).name).delete()


def _names() -> list[str]:
    return list(StackVersion.objects.order_by("name").values_list("name", flat=True).distinct())


def _version(row: StackVersion) -> Version:
    return Version(sealed.load(None, row.body, Stack), row.author, row.created)
