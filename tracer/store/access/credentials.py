"""What people and tokens have in common: a name, and a secret that is stored only as a hash."""

import hashlib
import unicodedata

from tracer import limits
from tracer.errors import InvalidError


def digest_of(secret: str) -> str:
    # The secrets are 256 random bits, so a fast hash is enough.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def parse_name(text: str) -> str:
    # The sign-in form normalises in the same way.
    name = " ".join(unicodedata.normalize("NFKC", text.lstrip("\ufeff")).split())
    if not (name and name.isprintable() and len(name) <= limits.NAME_LENGTH):
        problem = f"A name takes 1 to {limits.NAME_LENGTH} printable characters."
        raise InvalidError.about("name", problem)
    return name
