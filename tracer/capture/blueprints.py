"""A blueprint: the arguments that `create_agent` built an agent from."""

from functools import cached_property
from pathlib import Path
from typing import Any

from langchain.agents.middleware import AgentMiddleware

from tracer.capture.credentials import scrub
from tracer.capture.describe import middleware_arguments, middleware_code
from tracer.capture.facts import model_facts, tool_facts
from tracer.recording import blobs, codec, wire
from tracer.recording.agents import AgentCode, Hook
from tracer.recording.values import Digest

ATTRIBUTE = "tracer_blueprint"
"""A graph's `model` node carries the blueprint, because copies of the graph share that node."""


class Blueprint:
    def __init__(self, arguments: dict[str, Any], built_in: str) -> None:
        self.arguments = arguments
        self.built_in = built_in
        """The file that called `create_agent`."""
        self.middleware: list[AgentMiddleware[Any, Any]] = list(arguments["middleware"])
        self.policies = {each.name: each.trace_policy for each in self.middleware}
        self.middleware_arguments = {
            each.name: found for each in self.middleware if (found := middleware_arguments(each))
        }
        self.branching: set[str] = set()
        """The nodes whose outgoing edge is chosen as the graph runs: only those can jump."""
        self.name: str = arguments["name"] or f"unnamed-{Path(built_in).stem.strip('<>')}"
        own_tools = [tool for each in self.middleware for tool in getattr(each, "tools", ())]
        tools = [*own_tools, *arguments["tools"]]
        self.code = AgentCode(
            self.name,
            model_facts(arguments["model"])["name"],
            tuple(str(tool_facts(tool)["name"]) for tool in tools),
            tuple(map(middleware_code, self.middleware)),
        )

    @cached_property
    def packed(self) -> tuple[Digest, bytes]:
        packed = scrub(wire.encode(self.code))
        return blobs.digest_of(packed), packed

    @cached_property
    def identity(self) -> str:
        """Tells apart agents that use one `thread_id`. Without a name, their make-up must."""
        if self.arguments["name"]:
            return self.name
        prompt = self.arguments["system_prompt"]
        parts = (self.built_in, self.code.model, self.code.tools, list(self.policies))
        return blobs.digest_of(codec.pack((*parts, str(getattr(prompt, "text", prompt))))).hex()

    @cached_property
    def jump_targets(self) -> dict[str, tuple[str, ...]]:
        """Where the graph goes next when it takes each jump."""

        def first(hook: Hook) -> tuple[str, ...]:
            return tuple(f"{name}.{hook}" for name in self.code.order(hook)[:1])

        model = first("before_model") or ("model",)
        return {"model": model, "tools": ("tools",), "end": first("after_agent")}

    @cached_property
    def reviews_replies(self) -> bool:
        """Whether some hook could still rewrite a reply after its tokens have streamed."""
        hooks: tuple[Hook, ...] = ("wrap_model_call", "after_model", "after_agent")
        return any(self.code.order(hook) for hook in hooks)


def blueprint_of(graph: Any) -> Blueprint | None:
    """The blueprint of an agent that was built while capture was on."""
    nodes = getattr(graph, "nodes", None)
    node = nodes.get("model") if isinstance(nodes, dict) else None
    found: Blueprint | None = getattr(getattr(node, "bound", None), ATTRIBUTE, None)
    return found
