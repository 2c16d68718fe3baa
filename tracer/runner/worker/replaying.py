"""Plays a thread's turns again, inside the job's process."""

import asyncio
from collections.abc import Mapping, Set
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import langsmith
from langgraph.store.memory import InMemoryStore

from tracer.analysis.compare.identity import Identities
from tracer.capture import interception
from tracer.recording.contents import Snapshot
from tracer.recording.runs import Recording
from tracer.runner.approvals import Pause
from tracer.runner.exposure import Exposure
from tracer.runner.orders import Options, Stack
from tracer.runner.turns import ReplayStopped, Turn, answered, gap_in
from tracer.runner.worker import building, guard, originals, reviving
from tracer.runner.worker.checkpoints import Checkpoints
from tracer.runner.worker.performing import Performer
from tracer.runner.worker.player import Player
from tracer.runner.worker.reports import Bookmark, Next, Reporter, Save, Stop
from tracer.runner.worker.resumes import Resumes
from tracer.runner.worker.reuse import Reuse
from tracer.runner.worker.reviving import revive
from tracer.runner.worker.rewinding import Rewinder
from tracer.runner.worker.stores import Overlay
from tracer.runner.worker.tape import Tape

_STREAM_MODES = ("values", "updates", "messages", "custom")


@dataclass(frozen=True)
class ReplayJob:
    run: str
    thread: str
    agent: str
    turns: list[Turn]
    stacks: Mapping[int, Stack | None]
    """By the number of the original's run."""
    edited: Set[str]
    """The middleware that those stacks add, or give other arguments."""
    options: Options
    in_workers: bool
    """The original ran in workers: each run had a fresh agent, and a failed one was undone."""
    exposure: Exposure | None
    decision: Any
    saved: Save
    """With a decision: where the replay was waiting."""

    def perform(self, report: Reporter) -> None:
        _Replay(self, report).play()


class _Replay:
    def __init__(self, job: ReplayJob, report: Reporter) -> None:
        self.job, self.report, options = job, report, job.options
        self.tape = Tape(job.turns, options.mode)
        self.player = Player(self.tape, options, job.exposure, report)
        self.reuse = Reuse(options.reuse, self.player)
        self.guard = None
        self.graph: building.Graph | None = None
        self.store: Overlay | None = None
        self.rewinder = Rewinder()
        self.checkpoints = Checkpoints(job.saved.checkpoints)
        self.unused_run: str | None = job.run
        self.identities = Identities()
        self.branches: list[tuple[Snapshot | None, bytes]] = []
        """States of the original that a later turn may start from, each with the replay's own."""
        interception.install(self.player)
        if options.mode != "live":
            langsmith.configure(enabled=False)
            self.guard = guard.Guard(options.let_out, self.player.block)

    def play(self) -> None:
        mark, decision = self.job.saved.bookmark, self.job.decision
        self.tape.stood_in = mark.stood_in
        while mark.turn < len(self.job.turns) and self._turn(mark, decision):
            mark, decision = Bookmark(mark.turn + 1), None

    def _turn(self, mark: Bookmark, decision: Any) -> bool:
        """Play a turn, or its rest after a person's decision. Say whether the replay goes on."""
        turn = self.job.turns[mark.turn]
        run, first = self._open_run(turn), turn.recordings[0]
        if first.start is None:
            self.report(Stop(turn.runs[0].status, "The original of this run never began."))
            return True
        self.player.begin_turn(originals.cut_short(turn))
        self.tape.wind_to(mark.turn, mark.takes)
        self.reuse.wind_to(turn, mark.reused)
        if decision is None:
            self._start_from(first)
            performer = self._performer(turn, first)
            given = originals.input_of(first, None if mark.turn else self.job.options.text)
        else:
            performer = self._performer(turn, first)
            given = performer.decided(decision)
        goes_on = self._runs(mark, performer, run, given)
        if goes_on and turn is not self.job.turns[-1]:
            self.branches.insert(0, (turn.recordings[-1].state_after, self.checkpoints.dump()))
        return goes_on

    def _runs(self, mark: Bookmark, performer: Performer, run: str, given: Any) -> bool:
        """Run, and resume for as long as the original's decisions apply."""
        turn, player = self.job.turns[mark.turn], self.player
        resumes = Resumes(turn, mark.resumes)
        while True:
            status = self._run(performer, run, given)
            if player.stopped:
                return player.stopped is player.cut_short
            if status == "waiting":
                waiting = performer.pauses() or []
                resume = None if player.paused_on_stand_in else resumes.after_pause(waiting)
                if resume is None:
                    return self._undecided(mark.turn, run, resumes, waiting)
            elif (resume := resumes.after_end(status)) is None:
                if status == "failed" and self.job.in_workers and isinstance(given, dict):
                    self.checkpoints = Checkpoints(self.branches[-1][1])
                return True
            run, given = self._open_run(turn), resume.input
            performer = self._performer(turn, resume.original)
            self._follow_edit(performer, turn, resume.original)

    def _run(self, performer: Performer, run: str, given: Any) -> str:
        self.player.cancel = performer.cancel
        armed = self.guard.armed() if self.guard else nullcontext()
        with suppress(ReplayStopped, asyncio.CancelledError), armed:
            self.report(ended := performer.run(run, given))
            return ended.status
        return "stopped"

    def _open_run(self, turn: Turn) -> str:
        run, self.unused_run = self.unused_run, None
        return run or self.report(Next(turn.runs[0].number))

    def _undecided(self, index: int, run: str, resumes: Resumes, waiting: list[Pause]) -> bool:
        """Go on past a question where the original did. Else wait for a person."""
        turn, like_original = self.job.turns[index], resumes.left_open(waiting)
        if like_original and turn.runs[-1].status == "cancelled":
            self.report(Stop("cancelled", "The original was cancelled at this point."))
            return True
        if like_original and turn is not self.job.turns[-1]:
            return True
        mark = Bookmark(index, self.tape.stood_in, self.tape.used, self.reuse.used, resumes.used)
        self.report(Save(self.checkpoints.dump(), run, mark))
        return False

    def _start_from(self, original: Recording) -> None:
        """Go on from the replay's own state, unless the original's was set from outside."""
        state = original.state_before
        own = next((own for old, own in self.branches if self._continues(old, state)), None)
        self.checkpoints = Checkpoints(own or b"")
        if own is None and state:
            if gap := gap_in(state):
                raise building.BuildError(f"This run starts from a state whose {gap}.")
            self.checkpoints.seed(originals.config_of(original, self.job.thread), revive(state))
        # A run that broke may have been rolled back, so that the next starts where this one did.
        self.branches = [(state, own or self.checkpoints.dump())]

    def _follow_edit(self, performer: Performer, turn: Turn, resumed: Recording) -> None:
        """A program may edit the state, or go back to a checkpoint, before it resumes a run."""
        before, found = turn.recordings[turn.recordings.index(resumed) - 1], resumed.state_before
        # What a hook changed in place during the unfinished step may not be in the checkpoint.
        steps = [step for step in before.steps if step.scope == 0]
        saved = before.contents.snapshot(steps[-1].after) if steps else before.state_before
        edited = not any(self._continues(left, found) for left in (before.state_after, saved))
        if found and edited and not gap_in(found):
            performer.move_to(revive(found), originals.first_node(resumed))
            self.checkpoints = performer.checkpoints

    def _continues(self, earlier: Snapshot | None, state: Snapshot | None) -> bool:
        if earlier is None or state is None:
            return False
        field = self.identities.field
        return all(field(earlier, key) == field(state, key) for key in {"messages", *state})

    def _performer(self, turn: Turn, original: Recording) -> Performer:
        """The agent as one of the turn's runs was called."""
        job = self.job
        assert original.start
        if self.graph is None or job.in_workers:
            self.graph = self._build(job.stacks[turn.runs[0].number])
        self.player.recall.new = job.edited | originals.code_changes(original, self.graph)
        performer = Performer(
            self.graph,
            self.checkpoints,
            job.thread,
            job.agent,
            originals.config_of(original, job.thread),
            revive(original.setting.get("context")) if original.setting else None,
            original.start.asynchronous,
            [mode for mode in original.start.stream_modes if mode in _STREAM_MODES],
            originals.breakpoints(original, self.graph),
        )
        if original.status == "cancelled" and all(map(answered, original.spans)):
            performer.after_chunk = self.player.end_with_original
        return performer

    def _build(self, stack: Stack | None) -> building.Graph:
        substitute = self.reuse.substitute if self.job.options.reuse else None
        graph = building.build(self.job.agent, stack, substitute)
        reviving.forget_classes()
        if self.job.in_workers:
            self.rewinder.rewind(graph)
            self.player.recall.writer = ""
        if self.guard and graph.store and type(graph.store) is not InMemoryStore:
            self.store = self.store or Overlay(graph.store)
            return graph.copy({"store": self.store})
        return graph
