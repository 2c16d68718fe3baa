"""One run in its thread, as the parts of its page need it. It all comes through the door."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from hashlib import blake2b

from tracer.analysis import decisions
from tracer.recording.contents import Snapshot
from tracer.recording.runs import Recording
from tracer.runner import jobs
from tracer.store import door
from tracer.store.models import Run, Status
from tracer.web.outbound import pushing
from tracer.web.rendering import strips
from tracer.web.run import waterfall
from tracer.web.run.fields import Field, fields_of

_STRIP_REACH = 6
"""How many runs the strip shows on each side of this one, besides the first and the last."""


class Page:
    def __init__(self, run: Run) -> None:
        self.thread = run.thread
        self.shown = door.open_thread(run.thread)
        self.index = self.shown.runs.index(run)
        self.run = self.shown.runs[self.index]

    @property
    def version(self) -> str:
        """Changes whenever the page would."""
        runs = [(run.status, run.events, run.updated) for run in self.shown.runs]
        facts = (runs, self.notes, self.row.tags, self.secrets)
        return blake2b(repr(facts).encode(), digest_size=8).hexdigest()

    @property
    def secrets(self) -> int:
        """How many values the masks know. One more may change any text."""
        return len(self.shown.view.masks.secrets)

    @cached_property
    def row(self) -> door.RunRow:
        return self.shown.row(self.run)

    @property
    def recording(self) -> Recording:
        return self.shown.recordings[self.index]

    @property
    def so_far(self) -> Sequence[Recording]:
        return self.shown.recordings[: self.index + 1]

    @property
    def earlier(self) -> Run | None:
        return self.shown.runs[self.index - 1] if self.index else None

    @property
    def later(self) -> Run | None:
        return next(iter(self.shown.runs[self.index + 1 :]), None)

    @property
    def strip(self) -> list[Run | None]:
        """The thread's runs, with None where some are left out."""
        runs = self.shown.runs
        places = strips.places(len(runs), self.index, _STRIP_REACH)
        return [None if place is None else runs[place] for place in places]

    @property
    def thread_cost(self) -> float | None:
        costs = [run.cost for run in self.shown.runs if run.cost is not None]
        return sum(costs) if costs else None

    @property
    def stack(self) -> list[str]:
        return [each.name for each in self.recording.agent.stack]

    @property
    def slowest(self) -> waterfall.Slowest | None:
        """None until the run has ended, because a hook that is still open may be the slowest."""
        return waterfall.slowest(self.recording) if self.recording.end else None

    @property
    def scripted(self) -> bool:
        return any(span.start.provider == "scripted" for span in self.recording.spans)

    @property
    def error(self) -> Snapshot | None:
        end = self.recording.end
        return self.recording.contents.snapshot(end.error.detail) if end and end.error else None

    @property
    def payloads(self) -> list[tuple[str, list[Field]]]:
        """What the run was given and what it left, besides messages."""
        run = self.recording
        parts = {"Input": run.input, "Invoked with": run.setting, "Final state": run.state_after}
        found = (
            (title, [field for field in fields_of(snapshot) if field.name != "messages"])
            for title, snapshot in parts.items()
        )
        return [(title, fields) for title, fields in found if fields]

    @cached_property
    def approvals(self) -> list[decisions.Approval]:
        return decisions.pending(self.recording) if self._waits else []

    @property
    def can_cancel(self) -> bool:
        return not self.thread.outside and (self.run.active or self._waits)

    @property
    def can_push(self) -> bool:
        return pushing.configured()

    @cached_property
    def why_closed(self) -> str:
        return jobs.why_closed(self.thread)

    @cached_property
    def notes(self) -> list[door.ShownNote]:
        return door.notes(self.run)

    @cached_property
    def replays(self) -> list[tuple[str, str, datetime]]:
        latest = self.thread.replays.order_by("-created")[:8]
        return list(latest.values_list("id", "mode", "created"))

    @property
    def _waits(self) -> bool:
        return self.run.status == Status.WAITING and not self.later
