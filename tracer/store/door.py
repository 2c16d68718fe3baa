"""The one way from what is stored to what may be shown.

Every page, reply, export and log line gets a conversation's text from here. It is masked with
all that the thread and its replays have taught so far, and text that a hook could still redact
is held back.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import Subquery, prefetch_related_objects
from msgspec.structs import replace

from tracer.analysis.findings import Finding
from tracer.analysis.privacy.masked import MaskedContents
from tracer.analysis.summary import Summary
from tracer.recording.agents import AgentCode
from tracer.recording.events import RunStart
from tracer.recording.runs import Recording
from tracer.recording.values import Digest
from tracer.store import annotations, chunks, masking, raw, reports, threads
from tracer.store.models import Run, Thread, storable
from tracer.store.sealing import unseal_text
from tracer.store.view import View, held


@dataclass(frozen=True)
class RunRow:
    """A run as a list shows it. Its recording has the whole question and answer."""

    run: Run
    summary: Summary
    findings: list[Finding]
    stop_reason: str
    label: str
    """The `thread_id` that the run was invoked with."""
    recorded_tags: list[str]
    added_tags: list[str]

    @property
    def tags(self) -> list[str]:
        return list(dict.fromkeys(self.recorded_tags + self.added_tags))

    @property
    def outcome(self) -> str:
        """The summary's sentence, unless the runner or silence had the last word."""
        run = self.run
        if run.outcome:
            return self.summary.outcome
        return run.status.capitalize() + (f" in {run.stop_middleware}" * bool(run.stop_middleware))


@dataclass(frozen=True)
class ShownNote:
    id: int
    author: str
    created: datetime
    text: str


class Shown:
    """A thread as it stood when it was opened. Nothing is read or masked until it is asked for."""

    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self.runs = threads.runs(thread)
        self.view = View(masking.current(thread))
        self._raw = raw.Reader(self.runs)
        self.recordings: Sequence[Recording] = raw.Recordings(len(self.runs), self._recording)
        """One for each of `runs`. That of a run which has not begun is empty."""

    def text(self, text: str) -> str:
        return self.view.text(text)

    def recording(self, run: Run) -> Recording:
        return self.recordings[self.runs.index(run)]

    def row(self, run: Run) -> RunRow:
        return _row(self.runs[self.runs.index(run)], self.view)

    @cached_property
    def rows(self) -> list[RunRow]:
        return [_row(run, self.view) for run in self.runs]

    def _recording(self, place: int) -> Recording:
        run, contents = self.runs[place], self._contents
        is_live = place == self._latest and not run.ended  # `_contents` holds its text back.
        if run.events and not is_live and not self._is_complete(place):
            contents = MaskedContents(self._raw.contents, self.view.masks, self._held(place))
        return self.view.recording(self._raw.logs[run.id].events(), contents, self.view.agent)

    @cached_property
    def _latest(self) -> int:
        return max((place for place, run in enumerate(self.runs) if run.events), default=-1)

    @cached_property
    def _contents(self) -> MaskedContents:
        """Shared by the runs, so that each message is masked once."""
        unfinished = self._latest >= 0 and not self.runs[self._latest].ended
        waiting = self._held(self._latest) if unfinished else ()
        return MaskedContents(self._raw.contents, self.view.masks, waiting)

    def _is_complete(self, place: int) -> bool:
        run = self.runs[place]
        return run.ended and self._raw.logs[run.id].gap is None

    def _held(self, place: int) -> frozenset[Digest]:
        recordings = self._raw.recordings
        previous = recordings[place - 1] if place and self._is_complete(place - 1) else None
        return held(self._raw.logs[self.runs[place].id], recordings[place], previous)


def open_thread(thread: Thread) -> Shown:
    return Shown(thread)


def rows(runs: Iterable[Run]) -> list[RunRow]:
    """Rows for runs of any threads, in two queries at most."""
    runs = list(runs)
    prefetch_related_objects(runs, "thread")
    views = views_of(run.thread for run in runs)
    return [_row(run, views[run.thread.family]) for run in runs if run.thread.family in views]


def views_of(some: Iterable[Thread]) -> dict[str, View]:
    """The view of each family, by its id, in one query. One that has been erased has none."""
    originals = Thread.objects.filter(id__in={thread.family for thread in some})
    return {original.id: View(masking.of(original)) for original in originals}


def notes(run: Run) -> list[ShownNote]:
    stored = annotations.notes([run])[run.id]
    if not stored:
        return []
    mask = View(masking.current(run.thread)).text
    return [ShownNote(n.pk, n.author, n.created, mask(body)) for n, body in stored]


def latest_code(agents: Iterable[str]) -> dict[str, AgentCode]:
    """Each agent as its newest run, replays aside, recorded it."""
    begun = Run.objects.filter(replay=False, events__gt=0).order_by("-started").values("id")
    newest = [Subquery(begun.filter(agent=storable(name))[:1]) for name in agents]
    runs = list(Run.objects.filter(id__in=newest).select_related("thread"))
    logs, views = chunks.load(runs), views_of(run.thread for run in runs)
    found = {}
    for run in runs:
        start = next((each for each in logs[run.id].events() if type(each) is RunStart), None)
        view = views.get(run.thread.family)
        if start and view and (code := view.agent(start.agent)):
            found[run.agent] = code
    return found


def text(thread: Thread, text: str) -> str:
    """Mask a text that is about a thread, such as a reason or an argument."""
    return View(masking.current(thread)).text(text)


def _row(run: Run, view: View) -> RunRow:
    report, mask = reports.read(run), view.text
    s = report.summary
    now = mask(s.now) if run.active else ""
    return RunRow(
        run=run,
        summary=replace(s, question=mask(s.question), answer=mask(s.answer), now=now),
        findings=[replace(f, message=mask(f.message), fix=mask(f.fix)) for f in report.findings],
        stop_reason=mask(unseal_text(run.thread, run.stop_reason)),
        label=mask(report.label),
        recorded_tags=[mask(tag) for tag in report.tags],
        added_tags=[mask(tag) for tag in annotations.tags(run)],
    )
