"""A value as a patch on its earlier version, so that state which grows is not stored over and over.

A patch is its kind, the digest of its base, and the value's blob in Zstandard with the base's blob
as the dictionary. It stands under the digest of the blob that it rebuilds.
"""

import zstandard

from tracer import limits
from tracer.recording.blobs import PATCH, VALUE
from tracer.recording.values import Digest

_SMALLEST = 400
_BODY = 17
_WHOLE_EVERY = 64
"""One digest in this many is always stored whole, which ends chains with no process counting."""


def worth_patching(blob: bytes) -> bool:
    return blob[:1] == VALUE and _SMALLEST <= len(blob) <= limits.PATCHED_BYTES


def shortest(digest: Digest, blob: bytes, base: Digest, base_blob: bytes) -> bytes:
    """The blob as a patch where that saves much, else as it is."""
    if digest[0] % _WHOLE_EVERY == 0:
        return blob
    body = zstandard.ZstdCompressor(level=3, dict_data=_dictionary(base_blob)).compress(blob)
    return PATCH + base + body if len(body) < len(blob) // 3 else blob


def base_of(patch: bytes) -> Digest:
    return patch[1:_BODY]


def apply(patch: bytes, base_blob: bytes) -> bytes:
    """The value's blob; empty if the patch is malformed."""
    body = patch[_BODY:]
    try:
        if not 0 < zstandard.frame_content_size(body) <= limits.PATCHED_BYTES:
            return b""
        blob = zstandard.ZstdDecompressor(dict_data=_dictionary(base_blob)).decompress(body)
    except zstandard.ZstdError:
        return b""
    return blob if blob[:1] == VALUE else b""


def _dictionary(blob: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(blob, zstandard.DICT_TYPE_RAWCONTENT)
