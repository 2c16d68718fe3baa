"""Uses the libraries once before the pool forks: each imports and caches much on first use."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import langsmith
from langchain.agents import create_agent
from langchain.agents import middleware as lc
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool

from tracer.capture.local import record
from tracer.runner.worker.building import Middleware
from tracer.runner.worker.checkpoints import Checkpoints
from tracer.runner.worker.performing import Performer

_NAME = "0" * 32


def warm_langchain() -> None:
    @tool
    def ready() -> str:
        """Say that all is ready."""
        return "ready"

    call = {"name": "ready", "args": {}, "id": "1"}
    model = _Model(messages=iter([AIMessage("", tool_calls=[call]), "ready"]))
    stack: list[Middleware] = [
        lc.PIIMiddleware("email"),
        lc.SummarizationMiddleware(model),
        lc.ModelCallLimitMiddleware(run_limit=2),
        lc.ModelRetryMiddleware(),
        lc.ToolRetryMiddleware(),
        lc.HumanInTheLoopMiddleware({}),
    ]
    config: RunnableConfig = {"configurable": {"thread_id": _NAME}}
    with record(), langsmith.tracing_context(enabled=False):
        graph = create_agent(model, [ready], middleware=stack)
        Performer(graph, Checkpoints(), _NAME, _NAME, config).run(_NAME, {"messages": ["Ready?"]})


def warm_openai() -> None:
    """Its SDK puts off building the schemas of replies, which every run would then do anew."""
    chat = sys.modules.get("openai.types.chat")
    with suppress(AttributeError):
        for reply in (chat.ChatCompletion, chat.ChatCompletionChunk) if chat else ():
            reply.model_rebuild()


class _Model(GenericFakeChatModel):
    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Runnable[Any, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(each) for each in tools])
