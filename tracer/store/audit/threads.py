"""The audit of one thread, worked out from its recordings, so that it covers a live run too."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import Count
from msgspec.structs import replace

from tracer.analysis.privacy import leaks
from tracer.analysis.privacy.detectors.scanner import Scanner
from tracer.analysis.privacy.ledger import Ledger
from tracer.analysis.privacy.notices import notices
from tracer.analysis.privacy.rows import Row, Stop
from tracer.errors import NotFoundError
from tracer.store import masking, raw, threads
from tracer.store.audit import items
from tracer.store.audit.models import Item
from tracer.store.models import Thread
from tracer.store.view import View


@dataclass(frozen=True)
class Line:
    """A value or a notice. Its item is unsaved, and cannot be reviewed, until its run is over."""

    item: Item
    row: Row | None = None
    span: int | None = None
    elsewhere: int = 0
    """How many other conversations hold the same value."""

    @property
    def cause(self) -> leaks.Cause | None:
        return leaks.cause(self.row) if self.row and self.row.verdict == "leak" else None


class Audit:
    """What it returns is masked, but for `values_to_redact`."""

    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self.runs = threads.runs(thread)
        self._raw = raw.Reader(self.runs)
        self._recordings = self._raw.recordings
        self._ledger = Ledger(masking.current(thread))
        for number, recording in enumerate(self._recordings, 1):
            self._ledger.add(recording, number)
        self._stored = {item.key: item for item in Item.objects.filter(thread=thread)}
        self._secrets = {items.value_key(s.type, s.number): s for s in self._ledger.secrets}
        self._text = View(self._ledger.masks).text

    @cached_property
    def values(self) -> list[Line]:
        """Leaks first, then in order of appearance."""
        own = Item.objects.filter(thread=self.thread).exclude(fingerprint="").values("fingerprint")
        others = Item.objects.filter(fingerprint__in=own, replay=False)
        prints = others.exclude(thread=self.thread.family).values_list("fingerprint")
        counts: dict[str, int] = dict(prints.annotate(Count("id")))
        lines = []
        for secret in self._secrets.values():
            row = self._ledger.row(secret)
            item = items.of_value(self.thread, self.runs[row.first.run - 1], secret, row)
            lines.append(Line(self._joined(item), row, elsewhere=counts.get(item.fingerprint, 0)))
        return sorted(lines, key=lambda line: line.item.kind)

    @cached_property
    def notices(self) -> list[Line]:
        lines: dict[str, Line] = {}
        for number, run in enumerate(self.runs):
            found = notices(self._recordings[number], self._recordings[:number])
            for place, notice in enumerate(found):
                item = self._joined(items.of_notice(self.thread, run, notice, place))
                lines.setdefault(item.key, Line(item, span=notice.span))
        return list(lines.values())

    @property
    def unknown(self) -> list[str]:
        """What the recordings do not show. While there is any, no one can call the thread clean."""
        return self._ledger.unknown

    @property
    def stand_ins(self) -> int:
        """How many answers in a replay were recorded for another request than they now follow."""
        spans = (span for recording in self._recordings for span in recording.spans)
        return sum(bool(span.end and span.end.source == "stand_in") for span in spans)

    def line(self, key: str) -> Line:
        for line in (*self.values, *self.notices):
            if line.item.key == key:
                return line
        raise NotFoundError("This thread's audit has no such entry.")

    def values_to_redact(self) -> list[str]:
        """The raw values that got out and that no detector would find. Never show these."""
        scanner = Scanner()
        leaked = (self._secrets[line.item.key] for line in self.values if line.cause)
        return [secret.value for secret in leaked if not scanner.scan(secret.value)]

    def path(self, line: Line) -> list[Stop]:
        """Without the text of a run with a gap, where a hook may have redacted more of it."""
        secret = self._secrets.get(line.item.key)
        logs = (self._raw.logs[run.id] for run in self.runs)
        gapped = {number for number, log in enumerate(logs, 1) if log.gap is not None}
        return [
            replace(stop, before="", after="") if stop.run in gapped else stop
            for stop in (self._ledger.path(secret) if secret else ())
        ]

    def _joined(self, item: Item) -> Item:
        item.message, item.field = self._text(item.message), self._text(item.field)
        if stored := self._stored.get(item.key):
            item.pk, item.state = stored.pk, stored.state
        return item
