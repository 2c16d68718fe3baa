"""Addresses from which a page fetches the rest of a value.

A digest is a hash of raw content, so one in a page would let a reader test guesses at a masked
value. A handle is the digest encrypted, and only a handle that a page was given opens anything.
"""

from functools import cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from django.utils.crypto import salted_hmac

from tracer.errors import NotFoundError
from tracer.recording.values import Digest


@cache
def _cipher() -> AESSIV:
    return AESSIV(salted_hmac(__name__, "key", algorithm="sha256").digest())


def address(run: str, digest: Digest) -> str:
    """Where the value is served, or "" for a value that is not stored by itself."""
    if not run or not digest:
        return ""
    return f"/runs/{run}/content/{_cipher().encrypt(digest, [run.encode()]).hex()}"


def digest_of(run: str, handle: str) -> Digest:
    try:
        return _cipher().decrypt(bytes.fromhex(handle), [run.encode()])
    except (ValueError, InvalidTag):
        raise NotFoundError("This run has no such content. Load its page again.") from None
