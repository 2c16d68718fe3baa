"""Analyses the changed runs of one thread, for a revision."""

import logging
import traceback
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeVar

import msgspec
from django.db import DatabaseError

from tracer.analysis import findings
from tracer.analysis.findings import Finding
from tracer.analysis.privacy.masked import MaskedContents
from tracer.recording.contents import Contents
from tracer.recording.events import AnyEvent
from tracer.recording.runs import Recording, assemble
from tracer.store import annotations, chunks, code, indexing, raw, reports, threads
from tracer.store.audit import ledger
from tracer.store.audit.models import Item
from tracer.store.bookmarks import Bookmark, needs_whole_run
from tracer.store.content import Shelf
from tracer.store.masking import Learner
from tracer.store.models import Entry, Run
from tracer.store.reports import Report
from tracer.store.sealing import seal, unseal
from tracer.store.view import View, held

T = TypeVar("T")
log = logging.getLogger(__name__)
_MOST_LACKING = 1_000
_START = Bookmark()


class _Read(NamedTuple):
    log: chunks.Log
    since: Bookmark
    events: list[AnyEvent | None]
    recording: Recording


class Review:
    """A fault in the analysis of one run is logged, and costs neither it nor others any event."""

    def __init__(self, shelf: Shelf, learner: Learner) -> None:
        self.items: list[Item] = []
        """For the audit queue. The caller saves them."""
        self.audited: list[int] = []
        """The numbers of the runs that they come from."""
        self._shelf = shelf
        self._masks, self._bookmarks = learner.masks, learner.bookmarks
        self._view = View(learner.masks)
        self._contents = Contents(shelf.fetch)
        self._read: dict[str, _Read] = {}

    def learn(self, run_log: chunks.Log) -> None:
        """Teach the masks what a run holds. Every run of a batch comes here before `report`."""
        self._shelf.missed.clear()
        run, since = run_log.run, self._bookmarks.pop(run_log.run.id, _START)
        is_followed = run.active and run_log.gap is None
        read = self._assemble(run_log, since if is_followed else _START)
        if read.since != _START and needs_whole_run(read.recording):
            read = self._assemble(run_log, _START)
        recording = read.recording
        _tolerate(run, lambda: self._masks.learn(recording), None)
        missing = list(islice(self._shelf.missed, _MOST_LACKING))
        run.lacking = seal(run.thread, msgspec.msgpack.encode(missing)) if missing else None
        dropped = recording.end.dropped if recording.end else 0
        run.dropped = min(dropped + recording.unplaced, 2**31 - 1)
        if is_followed and not missing and (moved := read.since.moved_on(read.events, recording)):
            self._bookmarks[run.id] = moved

    def report(self, run: Run, notes: list[str] | None) -> tuple[Report, Entry | None]:
        """The run's report and, unless `notes` is None, its search entry."""
        run_log, since, _, recording = self._read[run.id]
        if run.active and notes is None:
            same = reports.advance(reports.read(run), recording, since.spans)
            if same:
                return same, None
        if since != _START:
            recording = self._assemble(run_log, _START).recording
        found = [] if run.active or not recording.start else self._findings(run, recording)
        described = _tolerate(run, lambda: self._describe(run, found, notes), None)
        return described or (Report(findings=found), Entry(run=run, terms=[]))

    def _assemble(self, run_log: chunks.Log, since: Bookmark) -> _Read:
        events = run_log.events(since.seq)
        read = _Read(run_log, since, events, assemble(events, self._contents, code.get))
        self._read[run_log.run.id] = read
        return read

    @cached_property
    def _all(self) -> Sequence[Recording]:
        """The stored row of a run that this revision changes does not count its new events yet."""
        changed = {id_: each.log.run for id_, each in self._read.items()}
        runs = threads.runs(self._shelf.thread)
        return raw.Reader([changed.get(run.id, run) for run in runs]).recordings

    def _findings(self, run: Run, recording: Recording) -> list[Finding]:
        earlier: Sequence[Recording] = raw.Recordings(run.number - 1, lambda at: self._all[at])

        def audit() -> list[Finding]:
            items, leaks = ledger.record(run.thread, run, recording, self._masks, earlier)
            self.items += items
            self.audited.append(run.number)
            return leaks

        none: list[Finding] = []
        leaks = _tolerate(run, audit, none)
        return leaks + _tolerate(run, lambda: findings.find(recording, earlier), none)

    def _describe(
        self, run: Run, found: list[Finding], notes: list[str] | None
    ) -> tuple[Report, Entry | None]:
        view, read = self._view, self._read[run.id]
        contents = MaskedContents(self._contents, self._masks, held(read.log, read.recording))
        shown = view.recording(read.events, contents, code.get)
        report = reports.make(shown, found)
        if notes is None:
            return report, None
        tags = [view.text(tag) for tag in annotations.tags(run)]
        return report, indexing.entry(run, shown, report, tags, [*map(view.text, notes)])


def is_supplied(run: Run, shelf: Shelf) -> bool:
    """Whether some of the content that a run lacked has arrived since."""
    lacked = msgspec.msgpack.decode(unseal(run.thread, run.lacking)) if run.lacking else ()
    return any(digest in shelf for digest in lacked)


def _tolerate(run: Run, work: Callable[[], T], otherwise: T) -> T:
    try:
        return work()
    except DatabaseError:
        raise  # The database is down or full: the sender will try again.
    except Exception as error:
        # The error's own text may quote the recording, so only its class and place are logged.
        place = "".join(traceback.format_tb(error.__traceback__))
        log.error("Analysing run %s raised %s:\n%s", run.id, type(error).__name__, place)
        return otherwise
