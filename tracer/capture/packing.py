"""One live value as a blob, with its long texts as blobs of their own."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tracer import limits
from tracer.capture.convert import convert
from tracer.capture.credentials import scrub
from tracer.recording import blobs, codec
from tracer.recording.values import Cut, Digest, rewrite

Anonymizer = Callable[[dict[str, Any]], dict[str, Any]]


class Packed(NamedTuple):
    digest: Digest
    blobs: dict[Digest, bytes]
    whole: bool


class _InPlace(codec.Packer):
    __slots__ = ()

    def convert(self, value: object) -> Any:
        return convert(value)


class _TextApart(_InPlace):
    __slots__ = ("blobs",)

    def __init__(self) -> None:
        super().__init__()
        self.blobs: dict[Digest, bytes] = {}

    def text(self, text: str) -> Any:
        if len(text) < codec.LONG_TEXT:
            return super().text(text)
        if len(text) > limits.TEXT_LENGTH:
            return self._stop("too long")
        return self.reference(self.keep(blobs.TEXT + codec.to_utf8(text)))

    def keep(self, blob: bytes) -> Digest:
        blob = scrub(blob)
        digest = blobs.digest_of(blob)
        self.blobs[digest] = blob
        return digest


def freeze(value: Any) -> Any:
    """The value as it would be read from a recording."""
    return codec.unpack(_InPlace().pack(value))


def pack(value: Any, anonymizer: Anonymizer | None) -> Packed:
    whole = True
    if anonymizer:
        first = _InPlace()
        value = _anonymize(codec.unpack(first.pack(value)), anonymizer)
        whole = first.whole
    packer = _TextApart()
    digest = packer.keep(blobs.VALUE + packer.pack(value))
    return Packed(digest, packer.blobs, whole and packer.whole)


def _anonymize(value: Any, anonymizer: Anonymizer) -> Any:
    def anonymous(text: str) -> Any:
        try:
            return anonymizer({"content": text})["content"]
        except Exception as error:
            return Cut(f"the anonymizer raised {type(error).__name__}")

    return rewrite(value, anonymous)
