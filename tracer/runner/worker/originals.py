"""How a recorded run was called and how it ended, in the terms that a replay needs."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig

from tracer.recording.runs import Recording
from tracer.runner import approvals
from tracer.runner.turns import Turn
from tracer.runner.worker import building
from tracer.runner.worker.reports import Stop
from tracer.runner.worker.reviving import prefixed, revive


def breakpoints(original: Recording, graph: building.Graph) -> list[str] | None:
    """Where the original paused with no question, if its caller and not the agent asked for it."""
    own = graph.interrupt_before_nodes or graph.interrupt_after_nodes
    if own or original.status != "waiting" or approvals.asked(original):
        return None
    return [node for step in original.steps[-1:] for node in step.next if node in graph.nodes]


def first_node(original: Recording) -> str | None:
    """A step that paused or failed is known only by its spans."""
    if step := next((each for each in original.steps if each.scope == 0), None):
        return step.node
    for span in original.roots:
        if span.is_node:
            return f"{span.name}.{span.kind}"
        return "tools" if span.kind in ("tool", "wrap_tool_call") else "model"
    return None


def config_of(original: Recording, thread: str) -> RunnableConfig:
    """The original's, since hooks may read it. The checkpoints are the replay's own."""
    setting: Mapping[str, Any] = original.setting or {}
    given = revive(setting.get("configurable", {}))
    own = {key: given[key] for key in given if not str(key).startswith(("__", "checkpoint_"))}
    config: RunnableConfig = {"configurable": own | {"thread_id": setting.get("thread_id", thread)}}
    for key in ("tags", "metadata", "recursion_limit"):
        if key in setting:
            config[key] = revive(setting[key])
    return config


def input_of(recording: Recording, text: str | None) -> Any:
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


def cut_short(turn: Turn) -> Stop | None:
    status = turn.runs[-1].status
    unfinished = turn.recordings[-1].status in ("running", "cancelled")
    if unfinished and status in ("cancelled", "abandoned", "failed"):
        return Stop(status, f"The original ended at this point: it is {status}.")
    return None


def code_changes(original: Recording, graph: building.Graph) -> set[str]:
    """The agent's middleware whose code the original did not run."""
    ran = {(each.name, each.fingerprint) for each in original.agent.stack}
    stack = building.blueprint(graph).code.stack
    return {each.name for each in stack if (each.name, each.fingerprint) not in ran}
