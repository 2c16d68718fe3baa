"""One value as a blob, with its long texts as blobs of their own."""

from typing import Any

from tracer import limits
from tracer.capture.convert import convert
from tracer.capture.credentials import scrub
from tracer.capture.shadows import StandIn
from tracer.recording import blobs, codec
from tracer.recording.values import Digest


class _InPlace(codec.Packer):
    __slots__ = ()

    def convert(self, value: object) -> Any:
        return value.value if isinstance(value, StandIn) else convert(value)


class _TextApart(_InPlace):
    __slots__ = ("blobs",)

    def __init__(self) -> None:
        super().__init__()
        self.blobs: dict[Digest, bytes] = {}

    def text(self, text: str) -> Any:
        if len(text) < codec.LONG_TEXT:
            return super().text(text)
        if len(text) > limits.TEXT_LENGTH:
            return codec.cut("too long")
        return self.reference(self.keep(blobs.TEXT + codec.to_utf8(text)))

    def keep(self, blob: bytes) -> Digest:
        blob = scrub(blob)
        digest = blobs.digest_of(blob)
        self.blobs[digest] = blob
        return digest


def pack(value: Any) -> tuple[Digest, dict[Digest, bytes]]:
    """The digest of a value or a shadow, and every blob that it needs."""
    packer = _TextApart()
    return packer.keep(blobs.VALUE + packer.pack(value)), packer.blobs


def freeze(value: Any) -> Any:
    """The value as it would be read from a recording."""
    return codec.unpack(_InPlace().pack(value))
