"""Follows each message through a thread, noting every hook that touches it."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from tracer.analysis import wording
from tracer.analysis.change import Change, Op
from tracer.analysis.changes import changes_of
from tracer.analysis.history import History, edits, gist
from tracer.analysis.nesting import in_loop
from tracer.recording.contents import Snapshot
from tracer.recording.events import Kind
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.recording.values import Message


@dataclass(frozen=True, slots=True)
class Touch:
    """A middleware's signature on a change."""

    middleware: str
    hook: Kind
    run: int
    """The index of the run among those given, from 0."""
    span: int
    op: Op
    change: Change | None = None
    """None where a policy hides what the hook did, and for a message left out of one request."""


@dataclass(slots=True, eq=False)
class Entry:
    """One message of a conversation. Most are never shown, so it is read on demand."""

    history: History
    place: int
    run: int
    """The index of the run that it first appeared in, from 0."""
    touches: list[Touch] = field(default_factory=list)
    """Oldest first; none for a message that stands as the user, model or tool wrote it."""

    @property
    def message(self) -> Message:
        """As it last read."""
        return self.history[self.place]

    @property
    def last(self) -> Touch | None:
        return self.touches[-1] if self.touches else None

    @property
    def removed(self) -> Touch | None:
        return self.last if self.last and self.last.op == "removed" else None


class Lineage:
    """Looks at one message list after another, and signs each difference with who made it."""

    def __init__(self, first: int = 0) -> None:
        self.first = first
        """The index of the first run that is followed."""
        self.entries: list[Entry] = []
        """Every message so far, removed ones in their old places."""
        self.current: list[Entry] = []
        """Parallel to the list that was last seen."""
        self.run = first
        self._history = History([])
        self._acted: list[tuple[Span, Change]] = []
        self._calls: list[Span] = []

    def knows(self, entry: Entry) -> bool:
        """Whether every touch of a message is known. What the first run found has a past."""
        return self.first == 0 or entry.run > self.first

    def follow(self, run: Recording, index: int, scope: int = 0, until: int | None = None) -> None:
        """Go through an agent's steps in a run, or those before the step numbered `until`."""
        self.run = index
        ending = run.state_after if scope == 0 and until is None else None
        if ending is None or any(map(_may_intervene, run.spans)):
            self._follow_steps(run, scope, until)
        self.see(ending)

    def _follow_steps(self, run: Recording, scope: int, until: int | None) -> None:
        if scope == 0:
            self.see(run.state_before)
        spans: dict[int, list[Span]] = {}
        for span in run.spans:
            if span.start.scope == scope and in_loop(span):
                spans.setdefault(span.start.step, []).append(span)
        for step in run.steps:
            if step.scope != scope or "messages" not in step.changed:
                continue
            if until is not None and step.step >= until:
                return
            inside = spans.get(step.step, [])
            self.see(run.contents.snapshot(step.before))
            self._calls += [span for span in inside if span.is_call]
            for span in filter(_may_intervene, inside):
                self.credit(span, (c for c in changes_of(span, brief=True) if _lasts(span, c)))
            self.see(run.contents.snapshot(step.after))

    def credit(self, span: Span, changes: Iterable[Change]) -> None:
        """Name changes that the next list may show."""
        self._acted += [(span, change) for change in changes if change.field == "messages"]

    def see(self, snapshot: Snapshot | None) -> None:
        """Move on to a snapshot's messages. Where a policy hid one, the next shows its effect."""
        history = History.of(snapshot)
        if snapshot is None or "messages" not in snapshot or not (history or self._acted):
            return
        if history.digests != self._history.digests:
            self._apply(history)
        self._history, self._acted, self._calls = history, [], []

    def _apply(self, history: History) -> None:
        signer = _Signer(self._acted, self._calls, self.run)
        found = edits(self._history, history, guess=bool(self._acted))
        left = {old for op, old, _ in found if op in ("removed", "moved")}
        placed: list[tuple[int, Entry]] = []
        for op, old, new in found:
            entry = Entry(history, new or 0, self.run) if old is None else self.current[old]
            if new is not None:
                entry.history, entry.place = history, new
                if op == "moved":
                    self.entries.remove(entry)
                if op != "edited":
                    placed.append((new, entry))
            if self._acted:
                entry.touches += signer.sign(entry, op)
        if left:
            self.current = [entry for old, entry in enumerate(self.current) if old not in left]
        for new, entry in placed:
            follower = self.current[new] if new < len(self.current) else None
            self.current.insert(new, entry)
            place = self.entries.index(follower) if follower else len(self.entries)
            self.entries.insert(place, entry)


def looking_back(runs: Sequence[Recording], latest: int | None) -> Iterator[Lineage]:
    """The runs, followed from ever earlier ones and at last from the thread's start.

    Stop at the first that will do: a page of the `latest` messages need not read a long thread.
    """
    reach = len(runs) if latest is None else latest // 2 + 2  # Most runs add two.
    while True:
        lineage = Lineage(len(runs) - reach if 2 * reach < len(runs) else 0)
        for index in range(lineage.first, len(runs)):
            lineage.follow(runs[index], index)
        yield lineage
        if lineage.first == 0:
            return
        reach *= 4


def _may_intervene(span: Span) -> bool:
    """Whether the span may have changed the state's messages, going by its facts alone."""
    if span.end is None or span.kind == "model":
        return False
    if span.kind == "tool":
        return any(name.endswith(".messages") for name in span.output or ())
    changed = span.step.changed if span.step and span.is_node else span.end.changed
    return any(name.endswith("messages") for name in (*changed, *span.end.mutated))


def _lasts(span: Span, change: Change) -> bool:
    """Whether a change is an intervention in the state. A tool's own result is none."""
    if span.kind == "tool":
        return change.op in ("removed", "edited")
    return change.direction != "in" or change.in_place


class _Signer:
    """Finds, among the changes since the last visible list, those that led to a message."""

    def __init__(self, acted: Sequence[tuple[Span, Change]], calls: list[Span], run: int) -> None:
        self._run = run
        self._calls = calls
        self._hidden = [span for span, change in acted if change.op == "hidden"]
        self._removes = any(change.op == "removed" for _, change in acted)
        self._by_result: dict[Hashable, list[tuple[Span, Change]]] = {}
        # The last to act comes first: a later step, or the outer hook of the same step.
        for span, change in sorted(acted, key=lambda each: -each[0].start.step):
            if change.is_message:
                key = change.op == "removed", gist(change.after or change.before)
                self._by_result.setdefault(key, []).append((span, change))

    def sign(self, entry: Entry, op: Op) -> list[Touch]:
        touches: list[Touch] = []
        removed = op == "removed"
        origin = entry.message if self._removes or not removed else None
        while origin and (waiting := self._by_result.get((removed, gist(origin)))):
            span, change = waiting.pop(0)
            touches.append(Touch(span.name, span.kind, self._run, span.id, change.op, change))
            origin = None if removed else change.before
        if self._hidden and not touches and not (op == "added" and self._is_answer(entry)):
            span = self._hidden[-1]
            names = wording.listed((each.name for each in self._hidden), "or")
            touches.append(Touch(names, span.kind, self._run, span.id, op))
        return touches[::-1]

    def _is_answer(self, entry: Entry) -> bool:
        answers = (gist(message) for call in self._calls for message in History.of(call.output))
        return gist(entry.message) in answers
