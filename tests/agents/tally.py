"""An agent that keeps its own count of every hook, model call and tool call, in files.

A message is the path of a tally file. While a file with the suffix `.hold` lies beside it, the
tool waits.
"""

import time
from pathlib import Path

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool

import tracer


def latest(messages):
    return next(message.text for message in reversed(messages) if message.type == "human")


def count(path, kind):
    with Path(path).open("a") as tally:
        tally.write(kind + "\n")


class Counter(AgentMiddleware):
    def before_agent(self, state, runtime):
        count(latest(state["messages"]), "before_agent")

    def wrap_model_call(self, request, handler):
        count(latest(request.messages), "wrap_model_call")
        return handler(request)

    def after_agent(self, state, runtime):
        count(latest(state["messages"]), "after_agent")


class Model(BaseChatModel):
    model_name: str = "tally"
    _llm_type = property(lambda self: "tally")

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        path = latest(messages)
        count(path, "model")
        call = {"name": "work", "args": {"path": path}, "id": f"call-{len(messages)}"}
        done = messages[-1].type == "tool"
        reply = AIMessage(Path(path).name) if done else AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=reply)])


@tool
def work(path: str) -> str:
    """Work for as long as the hold lasts."""
    count(path, "tool")
    while Path(f"{path}.hold").exists():
        time.sleep(0.05)
    return "done"


@tracer.agent("tally")
def tally():
    return create_agent(Model(), [work], middleware=[Counter()], name="tally")
