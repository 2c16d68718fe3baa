"""The ledger: for each distinct value of a thread, who redacted it and where it went raw."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import filterfalse
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tracer.analysis.privacy import sightings, walk
from tracer.analysis.privacy.masks import Masks
from tracer.analysis.privacy.pairs import field_name
from tracer.analysis.privacy.redactions import Redaction, changed_unseen
from tracer.analysis.privacy.rows import UNKNOWN, VERDICTS, Row, Stop, Verdict
from tracer.analysis.privacy.secrets import Finder, Hit, Secret
from tracer.analysis.privacy.spelling import displayable
from tracer.recording.contents import Snapshot
from tracer.recording.runs import Recording
from tracer.recording.values import Digest


class _Piece(Struct, gc=False):
    """A message or value, with the stops that it made. A later secret may turn out to be in it."""

    value: Any
    texts: tuple[str, ...]
    suspect: bool
    stops: list[Stop]


class _Evidence(NamedTuple):
    before: str
    after: str
    places: tuple[int, int]


class Ledger:
    """Takes a thread's runs in order. Each costs what is new in it, not what it repeats."""

    def __init__(self, masks: Masks) -> None:
        self.masks = masks
        """Must have learned each run before it is added."""
        self.size = 0
        """The characters of text that this object keeps."""
        self._pieces: dict[Digest, _Piece] = {}
        self._sent: defaultdict[tuple[str, str, str], set[Digest]] = defaultdict(set)
        self._fields: set[Digest] = set()
        self._paths: dict[Secret, dict[Stop, _Evidence]] = {}
        self._edits: set[tuple[Secret, str, str]] = set()
        self._invented: set[Secret] = set()
        """Fake values that a hook put in the place of real ones. They may go anywhere."""
        self._blind: dict[str, int] = {}
        self._unseen_hooks: dict[str, int] = {}
        self._live: set[int] = set()
        self._searched: set[Secret] = set()
        self._touched: dict[Secret, None] = {}

    def add(self, run: Recording, number: int) -> list[Secret]:
        """Enter a run. Return the values whose paths it adds to."""
        self._touched = {}
        self._search_earlier_runs()
        if run.end is None:
            self._live.add(number)
        self._enter_appearances(run, number)
        for redaction in self.masks.redactions.of(run):
            self._enter_redaction(redaction, number)
        self._enter_arrivals(run, number)
        self._blind |= dict.fromkeys(sightings.blind_spots(run), number)
        if self.masks.incomplete:
            self._blind["Tracer failed to read a run, so the thread's text is withheld."] = number
        self._unseen_hooks |= {span.name: number for span in run.spans if changed_unseen(span)}
        return list(self._touched)

    @property
    def secrets(self) -> list[Secret]:
        """The values in this thread. The masks also know those of its origin and replays."""
        return list(self._paths)

    @property
    def unknown(self) -> list[str]:
        """What the recordings do not show. A value may be there that has no row."""
        return list(self._blind)

    @property
    def settled(self) -> bool:
        """Whether every run had ended when it was added. One that had not may yet grow."""
        return not self._live

    def is_unsure(self, since: int) -> bool:
        """Whether evidence is missing from this run on. That bears on every row."""
        return any(last >= since for last in (*self._blind.values(), *self._unseen_hooks.values()))

    def fits(self, masks: Masks) -> bool:
        """Whether these masks can take the place of the ones that it has used so far."""
        return self._searched.issubset(masks.secrets)

    def rows(self) -> list[Row]:
        return sorted(map(self.row, self._paths), key=lambda row: VERDICTS.index(row.verdict))

    def row(self, secret: Secret) -> Row:
        stops = [stop for stop, _ in self._stops(secret)]
        firsts: dict[tuple[str, ...], Stop] = {}
        for stop in stops:
            firsts.setdefault((stop.event, stop.name, stop.caller, stop.hook, stop.field), stop)
        redactions = tuple(stop for stop in firsts.values() if stop.event == "redacted")
        if any(stop.name != UNKNOWN for stop in redactions):
            redactions = tuple(stop for stop in redactions if stop.name != UNKNOWN)
        arrivals = tuple(s for s in firsts.values() if s.event not in ("appeared", "redacted"))
        since = stops[0].run
        unknown = [reason for reason, last in self._blind.items() if last >= since]
        if not redactions or redactions[0].name == UNKNOWN:
            hooks = (name for name, last in self._unseen_hooks.items() if last >= since)
            unknown += (f"A policy hides what {name} changed." for name in hooks)
        verdict = _verdict(redactions, arrivals, bool(unknown))
        kind, number = secret.type, secret.number
        return Row(kind, number, verdict, stops[0], redactions, arrivals, tuple(unknown))

    def path(self, secret: Secret) -> list[Stop]:
        """Every stop of a value, with the masked text around it once the stop's run has ended."""
        path = []
        for stop, (before, after, places) in self._stops(secret):
            if stop.run not in self._live and not self.masks.incomplete:
                texts = map(displayable, map(self.masks.excerpt, (before, after), places))
                stop = replace(stop, before=next(texts), after=next(texts))
            path.append(stop)
        return path

    def _stops(self, secret: Secret) -> list[tuple[Stop, _Evidence]]:
        path = self._paths[secret]
        redactors = {stop.name for stop in path if stop.event == "redacted"}
        return [
            (replace(stop, event="detector") if _is_detector(stop, redactors) else stop, path[stop])
            for stop in sorted(path, key=_order)
        ]

    def _enter_appearances(self, run: Recording, number: int) -> None:
        for digest, stop in sightings.appearances(run, number, self._fields):
            for piece in filterfalse(self._pieces.__contains__, walk.pieces(run.contents, digest)):
                self._visit(self._piece(run, piece), stop)

    def _enter_arrivals(self, run: Recording, number: int) -> None:
        for digest, stop in sightings.arrivals(run, number):
            pieces = walk.pieces(run.contents, digest)
            if stop.event == "model":  # Every call is sent the whole history again.
                sent = self._sent[stop.name, stop.caller, stop.hook]
                pieces = [piece for piece in pieces if piece not in sent]
                sent.update(pieces)
            for piece in pieces:
                self._visit(self._piece(run, piece), stop)

    def _enter_redaction(self, redaction: Redaction, number: int) -> None:
        secret, span, pair = self.masks.add(*redaction[:2]), redaction.span, redaction.pair
        edit = (secret, span.name if span else UNKNOWN, pair.before)
        if edit in self._edits:
            return
        self._edits.add(edit)
        if span is None:
            stop = Stop("redacted", number, None, UNKNOWN, pair.field, "", UNKNOWN, UNKNOWN)
        else:
            kept = pair.is_copy and _still_holds(span.state_after, pair.before)
            stop = Stop("redacted", number, span.id, span.name, pair.field, hook=span.kind)
            stop = replace(stop, strategy=redaction.strategy, kept_original=kept)
        self._note(secret, stop, _Evidence(pair.before, pair.after, redaction.places))
        for hit in self.masks.hits(redaction.pseudonym):
            first = next(iter(self._paths.get(hit.secret, ())), None)
            if first and (first.run, first.span) == (number, stop.span):
                self._invented.add(hit.secret)
                del self._paths[hit.secret]
                self._touched.pop(hit.secret, None)

    def _piece(self, run: Recording, digest: Digest) -> _Piece:
        if digest not in self._pieces:
            value = run.contents.value(digest)
            texts = self.masks.texts(digest, value)
            self._pieces[digest] = _Piece(value, texts, not self.masks.is_clean(digest), [])
            self.size += sum(map(len, texts)) + 500
        return self._pieces[digest]

    def _visit(self, piece: _Piece, stop: Stop) -> None:
        piece.stops.append(stop)
        if piece.suspect:
            self._note_secrets(piece, stop)

    def _note_secrets(self, piece: _Piece, stop: Stop) -> None:
        named = replace(stop, field=field_name(stop.field, piece.value))
        for text in sightings.texts_at(stop, piece.value):
            for hit in self.masks.hits(text):
                if hit.secret.number and (stop.event == "tool" or not _is_common_word(hit, text)):
                    self._note(hit.secret, named, _Evidence(text, "", (hit.start, 0)))

    def _note(self, secret: Secret, stop: Stop, evidence: _Evidence) -> None:
        if secret in self._invented:
            return
        path = self._paths.setdefault(secret, {})
        is_repeat = stop.event == "appeared" and any(
            each.event == "appeared" and each.run <= stop.run for each in path
        )
        if stop not in path and not is_repeat:
            path[stop] = evidence
            self._touched[secret] = None

    def _search_earlier_runs(self) -> None:
        """A name that a hook first redacts in run 5 may have gone to the model in run 1."""
        new = [secret for secret in self.masks.secrets if secret not in self._searched]
        self._searched.update(new)
        # An address is found wherever it stands, so a new one is in no earlier run.
        if self._pieces and (new := [secret for secret in new if secret.type != "email"]):
            finder = Finder(new)
            for piece in self._pieces.values():
                if finder.may_find(piece.texts):
                    piece.suspect = True
                    for stop in piece.stops:
                        self._note_secrets(piece, stop)


def of(runs: Iterable[Recording], masks: Masks) -> Ledger:
    """The ledger of a whole thread, from its raw recordings."""
    book = Ledger(masks)
    for number, run in enumerate(runs, 1):
        masks.learn(run)
        book.add(run, number)
    return book


def ledger(runs: Iterable[Recording], masks: Masks) -> list[Row]:
    return of(runs, masks).rows()


def _still_holds(state: Snapshot | None, text: str) -> bool:
    return state is not None and any(text in message.text for message in state.messages[-8:])


def _order(stop: Stop) -> tuple[int, bool, float]:
    return stop.run, stop.event != "appeared", float("inf") if stop.span is None else stop.span


def _is_detector(stop: Stop, redactors: set[str]) -> bool:
    return stop.event == "model" and stop.hook != "tool" and stop.caller in redactors


def _is_common_word(hit: Hit, text: str) -> bool:
    """With "Will" redacted, "will" is masked to be safe, but it is no evidence of a leak."""
    value = hit.secret.value
    return value.isalpha() and not value.islower() and text[hit.start : hit.end].islower()


def _verdict(redactions: tuple[Stop, ...], arrivals: tuple[Stop, ...], unsure: bool) -> Verdict:
    if any(stop.event != "detector" for stop in arrivals):
        return "leak" if redactions else "unredacted"
    if unsure:
        return "unknown"
    if not redactions:
        return "unredacted"
    return "blocked" if redactions[0].strategy == "block" else "redacted"
