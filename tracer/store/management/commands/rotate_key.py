import os
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from tracer.store import dialect, keys
from tracer.store.management.refusing import RefusingCommand


class Command(RefusingCommand):
    help = "Change the master key: to TRACER_NEW_KEY, or to a random one if it is kept in a file."

    def handle(self, **_: Any) -> str:
        phrase = os.environ.get("TRACER_NEW_KEY", "").strip()
        if not settings.TRACER_KEY:
            path = Path(settings.TRACER_KEY_FILE)
            count = keys.rotate_file(phrase or keys.new_phrase())
            advice = f"The new key is in {path}: back it up."
        elif phrase:
            count = keys.rotate(phrase)
            advice = "Set TRACER_KEY to the new key and restart every Tracer process."
        else:
            raise CommandError("Set TRACER_NEW_KEY. Make one with: openssl rand -base64 32")
        dialect.scrub()
        return f"Rewrapped the keys of {count:,} threads. {advice} Older backups need the old key."
