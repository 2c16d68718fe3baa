"""Compresses and encrypts: Zstandard inside AES-256-GCM, with a key for each thread."""

import os
import threading

import zstandard
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from tracer.recording.codec import from_utf8, to_utf8
from tracer.store import keys
from tracer.store.cache import Lru
from tracer.store.models import Thread

Sealed = bytes | memoryview

_NONCE = 12
_ciphers: Lru[bytes, AESGCM] = Lru(512)


class _Zstandard(threading.local):
    """Setting these up takes as long as a small payload does, and they are not thread-safe."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor().compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_zstd = _Zstandard()


def seal(thread: Thread | None, data: bytes) -> bytes:
    """Seal with the thread's key, or with the store's for what belongs to no thread."""
    nonce = os.urandom(_NONCE)
    return nonce + _cipher(thread).encrypt(nonce, _zstd.compress(data), None)


def unseal(thread: Thread | None, data: Sealed) -> bytes:
    view = memoryview(data).cast("B")
    return _zstd.decompress(_cipher(thread).decrypt(view[:_NONCE], view[_NONCE:], None))


def seal_text(thread: Thread | None, text: str) -> bytes:
    return seal(thread, to_utf8(text)) if text else b""


def unseal_text(thread: Thread | None, data: Sealed) -> str:
    return from_utf8(unseal(thread, data)) if data else ""


def _cipher(thread: Thread | None) -> AESGCM:
    if thread is None:
        return AESGCM(keys.keyed_hash(b"seal", b"", size=32))
    wrapped = bytes(thread.key)
    return _ciphers.get(wrapped) or _ciphers.put(wrapped, AESGCM(keys.data_key(thread)))
