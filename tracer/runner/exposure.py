"""Which personal values an original kept from its models, and a live replay could send them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from tracer.analysis.privacy import walk
from tracer.analysis.privacy.masks import Masks, Secret
from tracer.recording.contents import Snapshot
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.recording.values import Digest


@dataclass(frozen=True)
class KeptValue:
    mask: str
    type: str
    middleware: str
    """What redacted it; empty where its message never reached the model."""


def caller_of(span: Span) -> str:
    """The middleware whose own code made a call; empty for the agent's and its tools' calls."""
    caller = span.caller
    return caller.name if caller and not caller.is_call else ""


class Exposure:
    """A guard's own model may have seen a value that the agent's never did, so callers differ."""

    def __init__(self, recordings: Iterable[Recording], masks: Masks) -> None:
        self._masks = masks
        self._found: dict[Digest, set[Secret]] = {}
        self._sent: defaultdict[str, set[Secret]] = defaultdict(set)
        self._redactors: dict[Secret, str] = {}
        self._given: set[Secret] = set()
        for recording in recordings:
            masks.learn(recording)
            self._given |= self._secrets(recording.input)
            for redaction in masks.redactions.of(recording):
                secret = masks.add(redaction.value, redaction.type)
                self._redactors.setdefault(secret, redaction.span.name if redaction.span else "")
            for span in recording.spans:
                if span.kind == "model":
                    seen = self._secrets(span.input) | self._secrets(span.output)
                    self._sent[caller_of(span)] |= seen

    def without(self, removed: set[str]) -> list[KeptValue]:
        """What would foreseeably reach the model once these middleware are gone."""
        kept = (self._given | set(self._redactors)) - self._sent[""]
        return [
            KeptValue(secret.mask, secret.type, redactor)
            for secret in sorted(kept, key=lambda secret: (secret.type, secret.number))
            if ((redactor := self._redactors.get(secret, "")) in removed)
            or (removed and not redactor)
        ]

    def newly_sent(self, request: Snapshot, caller: str) -> list[str]:
        """The masks of the original's values that this request is first to send."""
        new = self._secrets(request) - self._sent[""] - self._sent[caller]
        return sorted(secret.mask for secret in new if secret.number)

    def _secrets(self, snapshot: Snapshot | None) -> set[Secret]:
        found: set[Secret] = set()
        if snapshot is None:
            return found
        for field in snapshot.digests.values():
            for piece in walk.pieces(snapshot.contents, field):
                if piece not in self._found:
                    texts = walk.texts(snapshot.contents.value(piece))
                    self._found[piece] = {hit.secret for t in texts for hit in self._masks.hits(t)}
                found |= self._found[piece]
        return found
