"""`manage.py`, which an installed wheel offers as `tracer-manage`."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError

from tracer.errors import RefusalError


def use_settings() -> None:
    # Not setdefault: the shell may name the settings of the user's own Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "tracer.settings"


def main() -> None:
    use_settings()
    try:
        execute_from_command_line()
    except (ImproperlyConfigured, RefusalError) as error:
        sys.exit(f"Error: {error}")
    except OperationalError as error:
        sys.exit(f"Error: Cannot use the database: {error}")
