"""Batches that wait on disk for their server: bounded, encrypted, a file each."""

import os
import time
import uuid
from contextlib import suppress
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from tracer import home, limits
from tracer.capture.outbox import Parcel

_NONCE_BYTES = 12
_BLOCK_BYTES = 4096


class Waiting(NamedTuple):
    path: Path
    written_ns: int
    process: int
    events: int


class Spool:
    """Every process that sends to one address shares its folder, and may deliver from it."""

    def __init__(self, url: str) -> None:
        self._root = home.data_folder() / "spool"
        self.folder = self._root / blake2b(url.encode(), digest_size=8).hexdigest()
        self._size: int | None = None

    def add(self, parcel: Parcel) -> bool:
        """False if the spool is full or cannot be written."""
        name = f"{time.time_ns():020}-{os.getpid()}-{parcel.events}.batch"
        draft = self.folder / f"{uuid.uuid4().hex}.draft"
        try:
            if self._size is None:
                self._size = sum(_size_of(each.path) for each in self.waiting())
            if self._size + len(parcel.body) > limits.SPOOL_BYTES:
                return False
            nonce = os.urandom(_NONCE_BYTES)
            sealed = nonce + self._cipher.encrypt(nonce, parcel.body, None)
            self.folder.mkdir(mode=0o700, exist_ok=True)
            draft.write_bytes(sealed)
            draft.replace(self.folder / name)
        except (OSError, ValueError):
            with suppress(OSError):
                draft.unlink()
            return False
        self._size += len(sealed) + _BLOCK_BYTES
        return True

    def waiting(self) -> list[Waiting]:
        """Oldest first."""
        found = []
        for path in sorted(self.folder.glob("*-*-*.batch")):
            with suppress(ValueError, TypeError):
                found.append(Waiting(path, *map(int, path.stem.split("-"))))
        return found

    def read(self, waiting: Waiting) -> bytes | None:
        """None if it is damaged. Raises FileNotFoundError once another process delivered it."""
        sealed = waiting.path.read_bytes()
        try:
            return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        except (InvalidTag, ValueError):
            return None

    def remove(self, waiting: Waiting) -> None:
        waiting.path.unlink(missing_ok=True)
        self._size = None

    def recount(self) -> None:
        """Other processes add and remove files too."""
        self._size = None

    @cached_property
    def _cipher(self) -> AESGCM:
        path = self._root / "key"
        if not path.exists():
            self._root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                home.write_private(path, os.urandom(32).hex(), replace=False)
        return AESGCM(bytes.fromhex(path.read_text(encoding="ascii")))


def _size_of(path: Path) -> int:
    try:
        return path.stat().st_size + _BLOCK_BYTES
    except FileNotFoundError:
        return 0
