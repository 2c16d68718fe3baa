"""One live value as a blob, with its long texts as blobs of their own."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tracer import limits
from tracer.capture.convert import convert
from tracer.capture.credentials import scrub
from tracer.capture.shadows import NEVER, matches, shadow_of
from tracer.recording import blobs, codec
from tracer.recording.values import Cut, Digest, rewrite

Anonymizer = Callable[[dict[str, Any]], dict[str, Any]]
_STEADY = frozenset({"model", "system", "tools", "settings", "arguments", "response_format"})
_KEPT = 4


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


class Packings:
    """Packs for all threads. Each begins with the same prompt, tools and models: those are kept."""

    def __init__(self, anonymizer: Anonymizer | None) -> None:
        self._anonymizer = anonymizer
        self._kept: dict[object, list[tuple[Any, Packed]]] = {}

    def of(self, slot: Any, value: Any, live: Any) -> tuple[Any, Packed]:
        """The shadow of `live`, and `value` packed. `slot` is (field, class) or a message id."""
        kept = self._kept.get(slot, ())
        for each in kept:
            if matches(each[0], live):
                return each
        packed = _pack(value, self._anonymizer)
        made = (shadow_of(live) if packed.whole else NEVER, packed)
        if type(slot) is tuple and (slot[0] in _STEADY or slot[1] is bool):
            self._kept[slot] = [made, *kept[:_KEPT]]
        return made


def _pack(value: Any, anonymizer: Anonymizer | None) -> Packed:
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
