"""The master key, and the keys that it wraps: one for each thread, and one for the store.

The store's key makes keyed hashes and seals what belongs to no thread. Rotating the master key
changes neither kind, so nothing else has to be rewritten.
"""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap, aes_key_wrap
from django.conf import settings
from django.db import transaction

from tracer import home, limits
from tracer.errors import InvalidError, RefusalError
from tracer.recording.codec import to_utf8
from tracer.store import dialect
from tracer.store.models import Keyring, Thread


class WrongKeyError(RefusalError):
    """The master key is missing, or is not the one that the data was written with."""

    status = 503


@dataclass(frozen=True)
class Keys:
    master: bytes
    store: bytes

    def new_thread_key(self) -> bytes:
        return aes_key_wrap(self.master, secrets.token_bytes(32))


_current: Keys | None = None


def check() -> Keys:
    """Prove the master key against the database. Only an empty store is given a new one.

    Whatever wraps a new key calls this in the same transaction, so a process that outlives a
    rotation cannot write under the old key.
    """
    global _current
    ring = Keyring.objects.first()
    phrase = _phrase()
    if ring is None:
        if Thread.objects.exists():
            raise WrongKeyError("The database has threads but no keyring. Restore a backup.")
        phrase = phrase or _create_key_file()
        master = _derive(phrase)
        wrapped = aes_key_wrap(master, blake2b(b"store", key=master, digest_size=32).digest())
        ring, _ = Keyring.objects.get_or_create(pk=1, defaults={"key": wrapped})
    if not phrase:
        raise WrongKeyError(
            f"The data is encrypted, but its key is missing. Restore {settings.TRACER_KEY_FILE}"
            " or set TRACER_KEY."
        )
    master = _derive(phrase)
    try:
        _current = Keys(master, aes_key_unwrap(master, bytes(ring.key)))
    except InvalidUnwrap:
        source = "TRACER_KEY" if settings.TRACER_KEY else settings.TRACER_KEY_FILE
        message = f"The key in {source} is not the one that this data is encrypted with."
        if (pending := _pending(Path(settings.TRACER_KEY_FILE))).exists():
            message += f" If a rotation was cut short, the right one is in {pending}."
        raise WrongKeyError(message) from None
    return _current


def current() -> Keys:
    return _current or check()


def data_key(thread: Thread) -> bytes:
    try:
        return aes_key_unwrap(current().master, bytes(thread.key))
    except InvalidUnwrap:
        return aes_key_unwrap(check().master, bytes(thread.key))


def keyed_hash(purpose: bytes, data: bytes, size: int = 16) -> bytes:
    return blake2b(data, key=current().store, person=purpose, digest_size=size).digest()


def fingerprint(text: str) -> str:
    """The same for equal text throughout this store, and meaningless without the key."""
    return keyed_hash(b"fingerprint", to_utf8(text)).hex()


def new_phrase() -> str:
    return secrets.token_urlsafe(32)


def rotate(phrase: str) -> int:
    """Wrap every key with a new master key, all or nothing. Returns the number of threads."""
    new, count = _derive(phrase.strip()), 0
    with transaction.atomic():
        dialect.lock_table(Keyring)
        old = check()
        Keyring.objects.update(key=aes_key_wrap(new, old.store))
        threads = Thread.objects.select_for_update(no_key=True).only("key").order_by("id")
        last = ""
        while page := list(threads.filter(id__gt=last)[: limits.PAGE_SIZE]):
            for thread in page:
                thread.key = aes_key_wrap(new, data_key(thread))
            count += Thread.objects.bulk_update(page, ["key"])
            last = page[-1].id
    return count


def rotate_file(phrase: str) -> int:
    """Rotate a key that is kept in a file. The new one is on disk before anything needs it."""
    _derive(phrase)
    check()
    path = Path(settings.TRACER_KEY_FILE)
    pending = _pending(path)
    home.write_private(pending, phrase + "\n")
    count = rotate(phrase)
    pending.replace(path)
    return count


def _pending(path: Path) -> Path:
    return path.with_name(path.name + ".new")


def _phrase() -> str:
    path = Path(settings.TRACER_KEY_FILE)
    try:
        return str(settings.TRACER_KEY or path.read_text("utf-8-sig")).strip()
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeDecodeError):
        raise WrongKeyError(
            f"TRACER_KEY_FILE: {path} is not a text file that can be read."
        ) from None


def _create_key_file() -> str:
    with suppress(FileExistsError):
        home.write_private(Path(settings.TRACER_KEY_FILE), new_phrase() + "\n", replace=False)
    return _phrase()


def _derive(phrase: str) -> bytes:
    if len(phrase) < limits.KEY_LENGTH:
        raise InvalidError(
            f"A key, as in TRACER_KEY, needs at least {limits.KEY_LENGTH} random characters."
            " Make one with: openssl rand -base64 32"
        )
    return blake2b(to_utf8(phrase), person=b"master", digest_size=32).digest()
