"""One transaction's changes to runs: their events and content, then all that follows from them.

Ingest, import, the runner's verdict and a note all end here, so a run's masks, report, audit,
search entry and tally cannot disagree with its events.
"""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from itertools import pairwise

from django.db import models
from django.utils import timezone
from msgspec import Raw

from tracer.recording.events import RunEnd, RunStart
from tracer.recording.values import Digest
from tracer.store import annotations, bulk, chunks, content, dialect, reports, stats, terms, threads
from tracer.store.audit import items
from tracer.store.masking import Learner
from tracer.store.models import ACTIVE, EPOCH, Entry, Run, Status, Thread
from tracer.store.review import Review, is_supplied
from tracer.store.signals import announce


class Revision:
    """`locked` is from `threads.lock`, or has no row yet. Each run's `thread` is in it."""

    def __init__(self, locked: dict[str, Thread], runs: Iterable[Run]) -> None:
        self._threads: dict[str, Thread] = {}
        self._logs: dict[str, chunks.Log] = {}
        self._shelves: dict[str, content.Shelf] = {}
        self._begun: set[str] = set()
        """Threads that had no run until now."""
        self._changed: dict[str, Run] = {}
        self._reported: set[str] = set()
        self._reindex: set[str] = set()
        self._restocked: set[str] = set()
        """Threads with new content that one of their runs may have been lacking."""
        self._misplaced: set[Thread] = set()
        """Threads with a new run that may have started before those already there."""
        self._revisited: set[str] = set()
        """Threads with a run that was over already, and so may have items in the audit queue."""
        self._learners: dict[str, Learner] = {}
        self._reviews: dict[str, Review] = {}
        self._entries: list[Entry] = []
        self._tallies = stats.Adjustment()
        self.open(locked, runs)

    def open(self, locked: dict[str, Thread], runs: Iterable[Run]) -> None:
        """Take on more threads and runs."""
        runs = list(runs)
        self._threads |= locked
        self._logs |= chunks.load(runs)
        unread = {run.thread for run in runs if run.thread_id not in self._shelves}
        self._shelves |= content.load(unread, locked=True)
        self._begun |= {run.thread_id for run in runs if run._state.adding and run.number == 1}
        self._revisited |= {run.thread_id for run in runs if not run.active}

    def add(self, run: Run, seq: int, events: list[Raw], blobs: Mapping[Digest, bytes]) -> int:
        """Take a run's events from `seq` on, and blobs. Returns how many events are unreadable."""
        if self._shelves[run.thread_id].add(blobs) and (run.lacking or run.thread.length > 1):
            self._restocked.add(run.thread_id)
        new = self._logs[run.id].add(seq, events)
        if not new and not run._state.adding:
            return 0
        run.updated = run.thread.updated = timezone.now()
        self._changed[run.id] = run
        status: str = run.status if run.ended else Status.RUNNING
        for event in new:
            if type(event) is RunStart:
                # A clock that is ahead must not pin its runs to the top of the list.
                run.started = min(EPOCH + timedelta(microseconds=event.epoch), run.updated)
                self._reindex.add(run.id)
                if run.thread.outside and run.thread.length > 1:
                    self._misplaced.add(run.thread)
            elif type(event) is RunEnd and event.status != "running":
                run.ended, status = True, event.status
        if not run.settled:
            run.status, run.stop_reason = status, b""
        return new.count(None)

    def touch(self, run: Run) -> None:
        """Work a run out again, though it has no new events."""
        self._changed[run.id] = run
        self._reindex.add(run.id)

    def analyse(self) -> None:
        """Learn the masks and report on the changed runs. It writes nothing, and `save` calls it.

        A run that is alone in a new thread needs nothing stored, so it can come here sooner,
        before there is any lock for others to wait on.
        """
        runs = [run for run in self._changed.values() if run.id not in self._reported]
        self._learn(runs)
        stale = self._unmasked()
        self._reindex.update(run.id for run in stale)
        others = self._include(self._own(stale))
        others += self._include(self._own(self._following(runs + others)))
        self._learn(others)
        self._report(runs + others)

    def save(self) -> None:
        """Write the events, analyse the runs, and write what that changed."""
        changed = self._changed
        # The analysis of a run may look for the others of its thread in the database.
        bulk.insert(
            [run for run in changed.values() if run._state.adding and run.thread.length > 1]
        )
        chunks.save(self._logs.values())
        resting = {run.thread_id for run in changed.values() if not run.active}
        content.save(self._shelves.values(), resting)
        for thread in self._misplaced:
            self._put_in_order(thread)
        if self._restocked:
            self._include(self._supplied())
        self.analyse()
        bulk.upsert(sorted(self._entries, key=lambda entry: entry.run_id))
        items.save([item for review in self._reviews.values() for item in review.items])
        for id_ in self._revisited & self._reviews.keys():
            items.withdraw_notices(id_, self._reviews[id_].audited, self._reviews[id_].items)
        for learner in self._learners.values():
            learner.finish()
        bulk.upsert(list(changed.values()))
        bulk.upsert(list(self._threads.values()))
        self._tallies.save()
        announce(*changed.values())

    def _learn(self, runs: list[Run]) -> None:
        for run in sorted(runs, key=lambda run: run.number):
            thread = run.thread
            if thread.family not in self._learners:
                self._learners[thread.family] = Learner(self._threads[thread.family])
            learner = self._learners[thread.family]
            if thread.id not in self._reviews:
                self._reviews[thread.id] = Review(self._shelves[thread.id], learner)
                learner.size += self._shelves[thread.id].added
            self._reviews[thread.id].learn(self._logs[run.id])

    def _report(self, runs: list[Run]) -> None:
        # A live run is indexed when it starts and when it is over, not with every batch.
        notes = annotations.notes(run for run in runs if not run.active or run.id in self._reindex)
        for run in sorted(runs, key=lambda run: run.number):
            texts = [text for _, text in notes[run.id]] if run.id in notes else None
            report, entry = self._reviews[run.thread_id].report(run, texts)
            self._tallies.withdraw(run)
            reports.write(run, report)
            self._tallies.count(run, report)
            self._entries += [entry] if entry else []
            self._reported.add(run.id)

    def _supplied(self) -> list[Run]:
        """Earlier runs whose missing content came with this batch."""
        lacking = self._own(Run.objects.filter(thread__in=self._restocked, lacking__isnull=False))
        return [run for run in lacking if is_supplied(run, self._shelves[run.thread_id])]

    def _unmasked(self) -> list[Run]:
        """The runs that were indexed with the words of what is now known to be a secret."""
        wanted = {
            family: [terms.hashes(terms.words(each.value)) for each in learner.new]
            for family, learner in self._learners.items()
            if learner.new and family not in self._begun
        }
        if not wanted:
            return []
        over = [run.id for run in self._changed.values() if not run.active]
        others = Run.objects.filter(thread__family__in=wanted).exclude(id__in=over)
        found: list[Run] = []
        for family in set(others.values_list("thread__family", flat=True)):
            found += dialect.with_any(others.filter(thread__family=family), wanted[family])
        if strangers := {run.thread_id for run in found} - self._threads.keys():
            self._threads |= Thread.objects.in_bulk(strangers)
        return found

    def _following(self, runs: list[Run]) -> list[Run]:
        """What else to analyse when a run that is over is not the last of its thread.

        The next run may answer what it asked, and only the last knows each value's whole path.
        """
        numbers: dict[Thread, set[int]] = {}
        for run in runs:
            if not run.active and run.number < run.thread.length:
                numbers.setdefault(run.thread, set()).add(run.number + 1)
        found: list[Run] = []
        for thread, nexts in numbers.items():
            later = thread.own_runs.filter(number__gte=min(nexts), events__gt=0)
            over = later.exclude(status__in=ACTIVE)
            last = models.Subquery(over.order_by("-number").values("number")[:1])
            found += over.filter(models.Q(number__in=nexts) | models.Q(number=last))
        return found

    def _own(self, runs: Iterable[Run]) -> list[Run]:
        """Those that this revision does not hold yet, joined to its threads."""
        others = [run for run in runs if run.id not in self._changed]
        for run in others:
            run.thread = self._threads[run.thread_id]
        return others

    def _include(self, runs: list[Run]) -> list[Run]:
        self.open({}, runs)
        for run in runs:
            self.touch(run)
        return runs

    def _put_in_order(self, thread: Thread) -> None:
        """A spool may deliver a run after later ones. Number the runs by when they started."""
        mine = [run for run in self._changed.values() if run.thread is thread]
        first = min(run.started for run in mine)
        later = models.Q(started__gte=first) | models.Q(number__gte=min(r.number for r in mine))
        runs = sorted(mine + self._own(thread.own_runs.filter(later)), key=lambda run: run.number)
        if all(one.started <= next_.started for one, next_ in pairwise(runs)):
            return
        numbers = [run.number for run in runs]
        for number, run in zip(numbers, sorted(runs, key=lambda run: run.started), strict=True):
            run.number = number
        Run.objects.bulk_update(runs, ["number"])
        self._include([run for run in runs if run.id not in self._changed])


def revise(run: Run) -> None:
    """Save a run from `threads.lock_run`, and all that follows from it."""
    locked = threads.lock([run.thread_id]) | {run.thread_id: run.thread}
    revision = Revision(locked, [run])
    revision.touch(run)
    revision.save()
