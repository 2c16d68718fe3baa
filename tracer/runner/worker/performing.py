"""Does one run of an agent, inside the job's process."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import aclosing, closing, suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from tracer.capture.context import assigned
from tracer.capture.packing import freeze
from tracer.runner import approvals
from tracer.runner.approvals import Pause
from tracer.runner.orders import Order
from tracer.runner.worker import building
from tracer.runner.worker.checkpoints import Checkpoints
from tracer.runner.worker.reports import Ended, Reporter, Save
from tracer.runner.worker.reviving import revive

_NOT_COMPLETED = "This call was cancelled before it completed."


@dataclass
class Performer:
    """An agent with its thread's checkpoints."""

    graph: building.Graph
    checkpoints: Checkpoints
    thread: str
    agent: str
    config: RunnableConfig
    context: Any = None
    asynchronous: bool = False
    stream_modes: Sequence[Any] = ()
    breakpoints: list[str] | None = None
    """The nodes to pause before, in the place of the agent's own."""
    after_chunk: Callable[[], None] = lambda: None
    _task: asyncio.Task[None] | None = None

    def __post_init__(self) -> None:
        self.graph = self.graph.copy({"checkpointer": self.checkpoints})
        self.asynchronous = building.runs_async(self.graph, self.asynchronous)

    def run(self, run: str, given: Any) -> Ended:
        try:
            with assigned(run=run, thread=self.thread, agent=self.agent):
                if self.asynchronous:
                    asyncio.run(self._run_async(given))
                else:
                    self._run_sync(given)
        except (Exception, SystemExit) as error:
            # Only the class: capture has the rest, as far as a TracePolicy allows.
            return Ended("failed", f"The agent raised {type(error).__name__}.")
        return Ended("completed" if self.pauses() is None else "waiting")

    def cancel(self) -> None:
        """End an asynchronous run, in which LangChain would turn a stop into an ordinary error."""
        if self._task and not self._task.done():
            self._task.get_loop().call_soon_threadsafe(self._task.cancel)

    def pauses(self) -> list[Pause] | None:
        """What the thread waits for: None if it does not, and nothing at a static breakpoint."""
        state = self.graph.get_state(self.config)
        found = [
            {"id": each.id, "value": freeze(each.value), "response_schema": each.response_schema}
            for each in state.interrupts
        ]
        return found if found or state.next else None

    def decided(self, decision: Any) -> Command[Any] | None:
        """The input that resumes the thread with a person's decision."""
        waiting = self.pauses()
        if waiting is None:
            raise building.BuildError("The pause that this decision answers is no longer there.")
        if not waiting and decision != "approve":
            raise building.BuildError("A run at a breakpoint can only be approved or cancelled.")
        return Command(resume=approvals.resume_value(waiting, decision)) if waiting else None

    def move_to(self, state: Mapping[str, Any], node: str | None) -> None:
        """Put the thread in a state with `node` to run next, if an edge leads there."""
        for source in self.graph.nodes:
            trial = Checkpoints()
            trial.seed(self.config, state)
            graph = self.graph.copy({"checkpointer": trial})
            with suppress(Exception):  # An edge may need what this state does not hold.
                graph.update_state(self.config, {}, as_node=source)
                if {*graph.get_state(self.config).next} == {node} - {None}:
                    self.graph, self.checkpoints = graph, trial
                    return

    def _run_sync(self, given: Any) -> None:
        with closing(self._chunks(self.graph.stream, given)) as chunks:
            for _ in chunks:
                self.after_chunk()

    async def _run_async(self, given: Any) -> None:
        self._task = asyncio.current_task()
        async with aclosing(self._chunks(self.graph.astream, given)) as chunks:
            async for _ in chunks:
                self.after_chunk()

    def _chunks(self, stream: Callable[..., Any], given: Any) -> Any:
        return stream(
            given,
            self.config,
            context=self.context,
            stream_mode=[*self.stream_modes] or "values",
            interrupt_before=self.breakpoints,
            durability="exit",
        )


@dataclass(frozen=True)
class LiveJob:
    """A message or a decision for a thread."""

    run: str
    thread: str
    agent: str
    order: Order
    saved: Save
    recovered: dict[str, Any] | None = None
    """The recorded state, where a worker died between a run's end and its checkpoint."""

    def perform(self, report: Reporter) -> None:
        """Only a run that completes or pauses is kept: a broken one leaves the thread as it was."""
        graph = building.build(self.agent, self.order.stack)
        config: RunnableConfig = {"configurable": {"thread_id": self.thread}}
        checkpoints = Checkpoints(b"" if self.recovered else self.saved.checkpoints)
        if self.recovered:
            checkpoints.seed(config, revive(self.recovered))
        context = _context(graph.context_schema, self.order.context)
        performer = Performer(graph, checkpoints, self.thread, self.agent, config, context)
        performer.stream_modes = ["messages"] if _streams(graph) else []
        if self.order.decision is None:
            given: Any = {"messages": [*_closings(performer), HumanMessage(self.order.text)]}
        else:
            given = performer.decided(self.order.decision)
        report(ended := performer.run(self.run, given))
        if ended.status != "failed":
            report(Save(checkpoints.dump(), self.run))


def _streams(graph: building.Graph) -> bool:
    """Tokens show as they come, unless a hook may rewrite them or their count would be lost."""
    plan = building.blueprint(graph)
    return not plan.reviews_replies and bool(getattr(plan.arguments["model"], "stream_usage", True))


def _context(schema: Any, given: dict[str, Any] | None) -> Any:
    """LangGraph would neither apply a schema's defaults to no context nor convert nested JSON."""
    if schema is None:
        return given
    try:
        return TypeAdapter(schema).validate_python(given or {})
    except (PydanticUserError, ValidationError):
        return given


def _closings(performer: Performer) -> list[BaseMessage]:
    """Results for the calls that a cancelled pause left open, which providers insist on."""
    last = performer.checkpoints.get_tuple(performer.config)
    if last is None or not last.pending_writes:
        return []
    answered: set[str] = set()
    for message in reversed(performer.graph.get_state(last.config).values.get("messages", [])):
        if isinstance(message, ToolMessage):
            answered.add(message.tool_call_id)
        elif isinstance(message, AIMessage):
            return [
                ToolMessage(_NOT_COMPLETED, tool_call_id=c["id"], name=c["name"], status="error")
                for c in message.tool_calls
                if c["id"] not in answered
            ]
    return []
