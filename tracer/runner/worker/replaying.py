"""Plays a thread's turns again, inside the job's process."""

import asyncio
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import langsmith
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.store.memory import InMemoryStore

from tracer.analysis.compare.identity import Identities
from tracer.capture import interception
from tracer.recording.contents import Snapshot
from tracer.recording.runs import Recording
from tracer.runner import approvals
from tracer.runner.approvals import Pause
from tracer.runner.exposure import Exposure
from tracer.runner.orders import Options, Stack
from tracer.runner.turns import ReplayStopped, Turn, answered, gap_in
from tracer.runner.worker import building, guard, reviving
from tracer.runner.worker.checkpoints import Checkpoints
from tracer.runner.worker.performing import Performer
from tracer.runner.worker.player import Player
from tracer.runner.worker.reports import Bookmark, Next, Reporter, Save, Stop
from tracer.runner.worker.resumes import Resumes
from tracer.runner.worker.reuse import Reuse
from tracer.runner.worker.reviving import prefixed, revive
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
        self.player.begin_turn(_cut_short(turn))
        self.tape.wind_to(mark.turn, mark.takes)
        self.reuse.wind_to(turn, mark.reused)
        if decision is None:
            self._start_from(first)
            performer = self._performer(turn, first)
            given = _input(first, None if mark.turn else self.job.options.text)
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
            self.checkpoints.seed(_config(original, self.job.thread), revive(state))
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
            performer.move_to(revive(found), _first_node(resumed))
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
            substitute = self.reuse.substitute if job.options.reuse else None
            self.graph = building.build(job.agent, job.stacks[turn.runs[0].number], substitute)
            reviving.forget_classes()
            if self.guard and (store := self.graph.store) and type(store) is not InMemoryStore:
                self.store = self.store or Overlay(store)
                self.graph = self.graph.copy({"store": self.store})
        performer = Performer(
            self.graph,
            self.checkpoints,
            job.thread,
            job.agent,
            _config(original, job.thread),
            revive(original.setting.get("context")) if original.setting else None,
            original.start.asynchronous,
            [mode for mode in original.start.stream_modes if mode in _STREAM_MODES],
            _breakpoints(original, self.graph),
        )
        if original.status == "cancelled" and all(map(answered, original.spans)):
            performer.after_chunk = self.player.end_with_original
        return performer


def _breakpoints(original: Recording, graph: building.Graph) -> list[str] | None:
    """Where the original paused with no question, if its caller and not the agent asked for it."""
    own = graph.interrupt_before_nodes or graph.interrupt_after_nodes
    if own or original.status != "waiting" or approvals.asked(original):
        return None
    return [node for step in original.steps[-1:] for node in step.next if node in graph.nodes]


def _first_node(original: Recording) -> str | None:
    """A step that paused or failed is known only by its spans."""
    if step := next((each for each in original.steps if each.scope == 0), None):
        return step.node
    for span in original.roots:
        if span.is_node:
            return f"{span.name}.{span.kind}"
        return "tools" if span.kind in ("tool", "wrap_tool_call") else "model"
    return None


def _config(original: Recording, thread: str) -> RunnableConfig:
    """The original's, since hooks may read it. The checkpoints are the replay's own."""
    setting: Mapping[str, Any] = original.setting or {}
    given = revive(setting.get("configurable", {}))
    own = {key: given[key] for key in given if not str(key).startswith(("__", "checkpoint_"))}
    config: RunnableConfig = {"configurable": own | {"thread_id": setting.get("thread_id", thread)}}
    for key in ("tags", "metadata", "recursion_limit"):
        if key in setting:
            config[key] = revive(setting[key])
    return config


def _input(recording: Recording, text: str | None) -> Any:
    fields: Mapping[str, Any] = recording.input or {}
    given = prefixed(fields, "update") or revive(fields)
    if text is not None:
        messages = given.setdefault("messages", [])
        asked = next((each for each in reversed(messages) if isinstance(each, HumanMessage)), None)
        if asked is None:
            messages.append(HumanMessage(text))
        elif isinstance(asked.content, str):
            asked.content = text
        else:
            others = [b for b in asked.content if isinstance(b, dict) and b.get("type") != "text"]
            asked.content = [{"type": "text", "text": text}, *others]
    return given


def _cut_short(turn: Turn) -> Stop | None:
    status = turn.runs[-1].status
    unfinished = turn.recordings[-1].status in ("running", "cancelled")
    if unfinished and status in ("cancelled", "abandoned", "failed"):
        return Stop(status, f"The original ended at this point: it is {status}.")
    return None
