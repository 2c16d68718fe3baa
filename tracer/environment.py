"""Reads `TRACER_*` variables for the settings. A bad value is refused by its name."""

import contextlib
import json
import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from tracer import home

_FLAGS = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def items(name: str, separator: str = ",") -> list[str]:
    return [item.strip() for item in text(name).split(separator) if item.strip()]


def flag(name: str, default: bool) -> bool:
    value = text(name, str(default))
    if value.lower() not in _FLAGS:
        raise ImproperlyConfigured(f"{name} must be true or false, not {value!r}.")
    return _FLAGS[value.lower()]


def count(name: str, most: int = 100_000_000) -> int | None:
    value = text(name)
    if value and not (value.isdecimal() and len(value) < 10 and 0 < int(value) <= most):
        raise ImproperlyConfigured(
            f"{name} must be a whole number from 1 to {most:,}, not {value!r}."
        )
    return int(value) if value else None


def url(name: str, *schemes: str) -> str:
    value = text(name)
    # No message quotes the value, since it may hold a password.
    if value and not value.lower().startswith(tuple(f"{scheme}://" for scheme in schemes)):
        starts = " or ".join(f"{scheme}://" for scheme in schemes)
        raise ImproperlyConfigured(f"{name} must start with {starts}.")
    return value.rstrip("/")


def address(name: str) -> str:
    value = url(name, "http", "https")
    with contextlib.suppress(ValueError):
        parts = urlsplit(value)
        if not value or (parts.hostname and parts.port != 0):
            return value
    raise ImproperlyConfigured(f"{name} must look like http://HOST:PORT or https://HOST.")


def patterns(name: str) -> dict[str, str]:
    """A JSON object that maps a type of personal data to a regular expression."""
    wanted = f'{name} must be a JSON object such as {{"employee_id": "EMP-[0-9]+"}}'
    try:
        found = json.loads(text(name, "{}"))
    except ValueError as error:
        raise ImproperlyConfigured(f"{wanted}: {error}.") from None
    if not (isinstance(found, dict) and all(isinstance(each, str) for each in found.values())):
        raise ImproperlyConfigured(f"{wanted}.")
    return found


def postgresql(name: str) -> dict[str, Any] | None:
    """The connection parameters in a PostgreSQL URL."""
    if not (value := url(name, "postgresql", "postgres")):
        return None
    # Imported here, so that the embedded deployment never loads the driver.
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    try:
        return conninfo_to_dict(value)
    except ProgrammingError:
        raise ImproperlyConfigured(
            f"{name} must look like postgresql://USER:PASSWORD@HOST/DATABASE, "
            "with any punctuation in the password percent-encoded."
        ) from None


def secret(name: str, file: Path) -> str:
    """The variable, else a file that the first process to need it generates."""
    if value := text(name):
        return value
    try:
        if not file.exists():
            with contextlib.suppress(FileExistsError):
                home.write_private(file, secrets.token_urlsafe(48), replace=False)
        return file.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot use the data folder {file.parent}: {error.strerror}. "
            "Set TRACER_DATA to a folder that you can write to."
        ) from None
