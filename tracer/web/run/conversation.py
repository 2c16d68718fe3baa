"""The thread as a conversation, up to one run, a page at a time from its end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tracer.analysis import decisions, nesting
from tracer.analysis.conversation import conversation
from tracer.analysis.lineage import Entry
from tracer.recording.runs import Recording
from tracer.store.models import Run

PAGE = 40


@dataclass
class Turn:
    """One run's part of the conversation."""

    run: Run
    decisions: list[decisions.Decision]
    entries: list[Entry] = field(default_factory=list)


class Conversation:
    def __init__(self, rows: Sequence[Run], runs: Sequence[Recording], page: int) -> None:
        """`rows` and `runs` are parallel, and end with the run whose page this is."""
        self._rows, self._runs = rows, runs
        entries = conversation(runs, latest=PAGE * (page + 1))
        self.page = min(page, max(0, len(entries) - 1) // PAGE)
        stop = len(entries) - self.page * PAGE
        self.has_earlier = stop > PAGE
        self.turns = list(self._turns(entries[max(0, stop - PAGE) : stop]))

    @property
    def streamed(self) -> str:
        """The reply that is being written, as far as it may be shown."""
        calls = (span for span in reversed(self._runs[-1].spans) if span.kind == "model")
        call = next((s for s in calls if nesting.in_loop(s) and s.start.scope == 0), None)
        return call.text if call and call.step is None else ""

    def _turns(self, entries: list[Entry]) -> Iterator[Turn]:
        last = len(self._runs) - 1
        # A summary stands before older messages, so only an original one begins a turn.
        originals = [e for e in entries if not (e.touches and e.touches[0].op == "added")]
        index = originals[0].run if originals else last
        turn = self._turn(index)
        for entry in entries:
            while entry in originals and index < entry.run:
                yield turn
                index += 1
                turn = self._turn(index)
            turn.entries.append(entry)
        yield turn
        if self.page == 0:
            yield from map(self._turn, range(max(index + 1, last - PAGE), last + 1))

    def _turn(self, index: int) -> Turn:
        return Turn(self._rows[index], decisions.made(self._runs[index], self._runs[:index]))
