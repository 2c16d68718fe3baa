"""A scope: one invocation of an agent's graph, be it a run's own agent or a sub-agent."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from secrets import token_hex
from typing import Any

from langgraph.errors import GraphBubbleUp, GraphInterrupt

from tracer.capture import context, payloads, policy
from tracer.capture.blueprints import Blueprint
from tracer.capture.credentials import without_credentials
from tracer.capture.feed import Address
from tracer.capture.journal import Journal, Later, changes, guarded
from tracer.capture.session import Session
from tracer.capture.versions import Taken
from tracer.recording import blobs, codec
from tracer.recording.events import RunEnd, RunStart, RunStatus, Step, SubAgent

_NO_PAYLOADS = "The program that recorded it hides payloads, by an option of tracer.init."


@dataclass(frozen=True)
class Invocation:
    """What a graph was called with."""

    input: Any
    state: Mapping[str, Any]
    own_reducer: bool
    """Whether the program's code merges the messages, and so may change them in place."""
    withheld: Collection[str]
    """The state keys that earlier runs, in any process, wrote under a policy."""
    thread_id: Any
    context: Any
    tags: list[str]
    metadata: dict[str, Any]
    configurable: dict[str, Any]
    recursion_limit: int | None
    """None where it is the one that `create_agent` sets."""
    resumed: bool
    asynchronous: bool
    stream_modes: tuple[str, ...]
    langsmith: tuple[str, str, str] | None


class Scope:
    def __init__(
        self, journal: Journal, blueprint: Blueprint, parent: context.Place | None
    ) -> None:
        self.journal = journal
        self.blueprint = blueprint
        self.id = next(journal.scope_ids)
        self.outer = context.current.get()
        self.parent = parent.span if parent else None
        self.step = 0
        self.covered = False
        """Whether a policy covers a span of this step, whose effect the step must not show."""
        self._own_reducer = False
        self._state = Taken()
        self._looked: tuple[object, object] = (None, None)

    @guarded
    def start(self, invocation: Invocation) -> None:
        journal = self.journal
        agent, journal.feed.agents[agent] = self.blueprint.packed
        for key in invocation.withheld:
            journal.withheld.setdefault(key, "")
        self._own_reducer = invocation.own_reducer
        journal.memory.let_go()
        self._look(invocation.state)
        if self.id:
            journal.emit(SubAgent(self.id, self.parent.id if self.parent else None, agent))
            return
        hides = journal.options.hides
        start = RunStart(time.time_ns() // 1000 - journal.now(), agent, self._published())
        start.input = self._input(invocation.input)
        start.setting = None if hides else journal.snapshot(self._setting(invocation))
        start.resumed, start.asynchronous = invocation.resumed, invocation.asynchronous
        start.stream_modes, start.langsmith = invocation.stream_modes, invocation.langsmith
        start.unreplayable = _NO_PAYLOADS if hides else ""
        journal.emit(start)

    @guarded
    def stepped(
        self, node: str, state: Mapping[str, Any], following: tuple[str, ...], jump: Any
    ) -> None:
        step, self.step = self.step, self.step + 1
        covered, self.covered = self.covered, False
        before = self._state
        shown = None if covered else self._published()
        after = self._look(state)
        event = Step(
            self.id, step, node, shown, shown, (), (before.messages, after.messages), following
        )
        if before is not after:
            event.changed = changes(before, after)
            event.after = None if covered else self._published()
        if isinstance(jump, str) and node in self.blueprint.branching:
            event.jump = jump if self.blueprint.jump_targets.get(jump) == following else None
        self.journal.emit(event)

    @guarded
    def leaving(self, state: Mapping[str, Any]) -> None:
        self._look(state)

    def end(self, error: BaseException | None) -> None:
        if not self.id:
            self._end_run(error)
            self.journal.outbox.run_ended()

    @guarded
    def _end_run(self, error: BaseException | None) -> None:
        journal = self.journal
        end = RunEnd(journal.now(), _status(error))
        try:
            end.state = self._published()
            if error and end.status == "failed":
                end.error = journal.failure(error, journal.options.hides)
            elif error and end.status == "waiting" and not journal.options.hides:
                end.interrupts = journal.snapshot(payloads.interrupts(error))
        finally:
            journal.close(end)

    def _look(self, state: Mapping[str, Any]) -> Taken:
        """The loop hands over the same mapping for as long as no step writes to the state."""
        memory = self.journal.memory
        if state is not self._looked[0] or memory.watch is not self._looked[1]:
            if self._own_reducer:
                memory.let_go()
            self._state = memory.take_state(state)
            self._looked = (state, memory.watch)
        return self._state

    def _published(self) -> Later:
        if self.journal.options.hides:
            return None
        return self.journal.publish(self._state, True)

    def _input(self, value: Any) -> Later:
        rules = self.journal.options.rules.inputs
        fields = policy.process(rules, value)[0] if rules else payloads.run_input(value)
        return None if fields is None else self.journal.snapshot(fields, keyed=not rules)

    def _setting(self, invocation: Invocation) -> payloads.Fields:
        return payloads.present(
            context=invocation.context,
            tags=invocation.tags,
            metadata=without_credentials(invocation.metadata),
            configurable=without_credentials(invocation.configurable),
            thread_id=invocation.thread_id,
            recursion_limit=invocation.recursion_limit,
            arguments=self.blueprint.middleware_arguments,
        )


def open_scope(session: Session, blueprint: Blueprint, invocation: Invocation) -> Scope | None:
    """Start a sub-agent inside the current run, or else a run. None if it is sampled out."""
    parent = context.here()
    journal = parent.scope.journal if parent else _new_journal(session, blueprint, invocation)
    if journal is None:
        return None
    scope = Scope(journal, blueprint, parent)
    scope.start(invocation)
    return scope


def _new_journal(session: Session, blueprint: Blueprint, invocation: Invocation) -> Journal | None:
    if address := context.assignment.get():
        return Journal(session, address, lasting=False)
    run = thread = token_hex(16)
    lasting = invocation.thread_id is not None
    if lasting:
        thread = blobs.digest_of(codec.pack([blueprint.identity, str(invocation.thread_id)])).hex()
    if int(thread[:8], 16) >= session.options.sample * 16**8:
        return None
    return Journal(session, Address(run, blueprint.name, thread), lasting)


def _status(error: BaseException | None) -> RunStatus:
    if isinstance(error, GraphInterrupt):
        return "waiting"
    if error is None or isinstance(error, GraphBubbleUp):
        return "completed"
    return "failed" if isinstance(error, Exception) else "cancelled"
