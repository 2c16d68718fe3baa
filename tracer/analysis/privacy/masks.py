"""The values that a thread and its replays must not show, each with a stable mask."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import filterfalse
from typing import Any

from tracer.analysis.privacy import walk
from tracer.analysis.privacy.detectors.scanner import Scanner
from tracer.analysis.privacy.redactions import Redactions
from tracer.analysis.privacy.secrets import Finder, Hit, Secret
from tracer.analysis.privacy.spelling import canonical, displayable, folded
from tracer.recording.contents import Contents
from tracer.recording.runs import Recording
from tracer.recording.values import MISSING, Digest, Instance, Message

__all__ = ["Masks", "Secret"]

_STRUCTURE = frozenset({"name", "args", "id", "type", "text", "value", "content", "role"})
"""Dictionary keys that readers rely on. They stay even if someone redacts such a word."""
_RULE, _SHA256 = re.compile(r"\w+\[.+\]"), re.compile("[0-9a-f]{64}")
_MASK = re.compile("‹[^‹›]{1,80}›")
_NO_HITS: list[Hit] = []
_UNREAD = "\0unread\0"
"""Kept among the secrets, so that it is stored, and shared with replays, as they are."""


class Masks:
    """Masks what it has learned, and whatever the detectors find even if it has not.

    `secrets` is all there is to store. An instance also remembers what it has read, so keep it
    between the runs of a thread. Only one caller at a time may `learn`.
    """

    def __init__(
        self, secrets: Iterable[Secret] = (), patterns: Mapping[str, str] | None = None
    ) -> None:
        self.secrets: list[Secret] = []
        self.scanner = Scanner(patterns)
        self.redactions = Redactions(self.scanner)
        self._known: dict[str, Secret] = {}
        self._masks: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._snapshots: set[Digest] = set()
        self._read: set[Digest] = set()
        """Fields and pieces. These, and `_snapshots`, have been read whole."""
        self._texts: dict[Digest, tuple[str, ...]] = {}
        self._detected: set[Digest] = set()
        """The pieces in which a detector found something."""
        self._finder: Finder | None = None
        self._hits: dict[str, list[Hit]] = {}
        for secret in secrets:
            self._keep(secret)

    def learn(self, run: Recording) -> list[Secret]:
        """Add what the detectors find in a run and what its hooks redacted. Return what is new.

        If that raises, the masks are `incomplete` from then on.
        """
        count = len(self.secrets)
        try:
            self._learn(run)
        except Exception:
            self.add(_UNREAD, "unread")
            raise
        return self.secrets[count:]

    @property
    def incomplete(self) -> bool:
        """Whether a run may hold a redacted value that was not learned. No text is then safe."""
        return _UNREAD in self._known

    def _learn(self, run: Recording) -> None:
        read, contents = self._read, run.contents
        for digest in filterfalse(self._snapshots.__contains__, walk.run_snapshots(run)):
            if (snapshot := contents.snapshot(digest)) is not None:
                fields = snapshot.digests.values()
                for field in filterfalse(read.__contains__, fields):
                    self._read_field(contents, field)
                if read.issuperset(fields):
                    self._snapshots.add(digest)
        for redaction in self.redactions.of(run):
            self.add(redaction.value, redaction.type)

    def learn_text(self, text: str) -> list[Secret]:
        count = len(self.secrets)
        for start, end, kind in self.scanner.scan(text):
            self.add(text[start:end], kind)
        return self.secrets[count:]

    def add(self, value: str, kind: str) -> Secret:
        """The secret for a value, which gets the next number of its type if it is new."""
        return self._get(value, kind) or self._keep(Secret(value, kind, self._counts[kind] + 1))

    def hits(self, text: str) -> list[Hit]:
        """Every secret in a text, by position. One may lie inside another."""
        remembered = self._hits
        if text not in remembered:
            remembered[text] = self._find(text)
        return remembered[text]

    def texts(self, digest: Digest, value: Any) -> tuple[str, ...]:
        """The distinct texts of the message or value with this digest."""
        texts = self._texts.get(digest)
        return tuple(dict.fromkeys(walk.texts(value))) if texts is None else texts

    def is_clean(self, digest: Digest) -> bool:
        """A quick proof that a piece has no secret in it. False proves nothing."""
        texts = self._texts.get(digest)
        if texts is None or digest in self._detected:
            return False
        return not (texts and self.secrets and self._searching().may_find(texts))

    def leaves_alone(self, digest: Digest, value: Any) -> bool:
        """A quick proof that `value` needs no masking and is displayable. False proves nothing."""
        if not self.is_clean(digest):
            return False
        texts = self._texts[digest]
        if any(map(_SHA256.match, texts)) or walk.BLOCKS in texts:
            return False
        names = f"{value.role}{value.status}" if type(value) is Message else ""
        return displayable(joined := "".join([names, *texts])) == joined

    def text(self, text: str, spell: Callable[[Secret], str] = lambda each: each.mask) -> str:
        parts: list[str] = []
        reached = 0
        for start, end, secret in self.hits(text):
            if end > reached:
                parts += (text[reached:start], spell(secret))
                reached = end
        return "".join(parts) + text[reached:]

    def excerpt(self, text: str, place: int, reach: int = 90) -> str:
        """The masked text around a place. It is never cut inside a secret."""
        start, stop = max(0, place - reach), place + reach
        parts, reached = ["…" if start else ""], start
        for hit in self.hits(text):
            if hit.end > reached and hit.start < stop:
                parts += (text[reached : hit.start], hit.secret.mask)
                reached = hit.end
        parts += (text[reached:stop], "…" if max(reached, stop) < len(text) else "")
        return "".join(parts)

    def value(self, value: Any) -> Any:
        """A copy of a recorded value with every text in it masked."""
        if isinstance(value, dict):
            return self._dictionary(value)
        if isinstance(value, list | tuple | set | frozenset):
            return type(value)(map(self.value, value))
        if isinstance(value, Message):
            m = value
            parts = map(self.value, (m.id, m.name, m.tool_calls, m.tool_call_id))
            id_, name, calls, call_id = parts
            content, extra = self._content(m), self.value(m.extra)
            return Message(m.role, content, id_, name, calls, call_id, m.status, extra, m.digest)
        if isinstance(value, Instance):
            return Instance(value.type, self.value(value.fields))
        text = walk.as_text(value)
        if not text or not self.hits(text):
            return value
        masked = self.text(text)
        return masked.encode(errors="surrogateescape") if type(value) is bytes else masked

    def _dictionary(self, fields: dict[Any, Any]) -> dict[Any, Any]:
        masked: dict[Any, Any] = {}
        for key, item in fields.items():
            sentence = walk.labelled(key, item)
            if sentence and self.hits(sentence):
                item = self.text(sentence).partition(": ")[2]
            if _is_fingerprints(key, item):
                item = dict.fromkeys(item, "‹fingerprint›")
            name = key if key in _STRUCTURE else self.value(key)
            masked[f"{name} ({len(masked) + 1})" if name in masked else name] = self.value(item)
        return masked

    def _content(self, message: Message) -> Any:
        """Pages join a message's text blocks, so a value split between two is masked as well."""
        content = self.value(message.content)
        if isinstance(content, list) and len(content) > 1:
            joined = Message(message.role, content).text
            if self.hits(joined):
                others = [block for block in content if not Message("", [block]).text]
                return [{"type": "text", "text": self.text(joined)}, *others]
        return content

    def _read_field(self, contents: Contents, field: Digest) -> None:
        read, pieces = self._read, walk.pieces(contents, field)
        for piece in filterfalse(read.__contains__, pieces):
            value = contents.value(piece)
            texts = self.texts(piece, value)
            for text in filter(self.scanner.scan, texts):
                self.learn_text(text)
                self._detected.add(piece)
            # Contents keeps no value with a part missing. The rest may come with a later batch.
            if value is not MISSING and contents.value(piece) is value:
                read.add(piece)
                self._texts[piece] = texts
        if read.issuperset(pieces):
            read.add(field)

    def _searching(self) -> Finder:
        self._finder = self._finder or Finder(self.secrets)
        return self._finder

    def _get(self, value: str, kind: str) -> Secret | None:
        return self._known.get(canonical(value, kind)) or self._known.get(folded(value))

    def _keep(self, secret: Secret) -> Secret:
        self.secrets.append(secret)
        self._known[secret.key] = self._known[folded(secret.value)] = secret
        self._masks.add(secret.mask)
        self._counts[secret.type] = max(self._counts[secret.type], secret.number)
        self._finder, self._hits = None, {}
        return secret

    def _find(self, text: str) -> list[Hit]:
        hits = set()
        for start, end, kind in self.scanner.scan(text):
            value = text[start:end]
            hits.add(Hit(start, end, self._get(value, kind) or Secret(value, kind, 0)))
        if self.secrets:
            # "al@corp.example" is not in "val@corp.example": that is another address.
            others = {
                (place, hit.secret.type) for hit in hits for place in (hit.start, -hit.end - 1)
            }
            for hit in self._searching().find(text):
                kind = hit.secret.type
                if others.isdisjoint(((hit.start, kind), (-hit.end - 1, kind))):
                    hits.add(hit)
        if hits and "‹" in text:  # Masking twice changes nothing.
            masks = (each for each in _MASK.finditer(text) if each[0] in self._masks)
            inside = {place for mask in masks for place in range(*mask.span())}
            hits = {hit for hit in hits if not {hit.start, hit.end - 1} <= inside}
        return sorted(hits, key=lambda hit: (hit.start, -hit.end)) or _NO_HITS


def _is_fingerprints(key: Any, item: Any) -> bool:
    """PIIMiddleware keeps a plain hash of each message, which would confirm a guess at a value."""
    is_rule = isinstance(item, dict) and isinstance(key, str) and _RULE.fullmatch(key)
    return bool(is_rule) and all(_SHA256.fullmatch(str(each)) for each in item.values())
