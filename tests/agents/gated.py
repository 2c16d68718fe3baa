"""Agents that wait halfway until a test lets them go on, so that a live page can be read."""

import itertools
import os
import time
from pathlib import Path

from langchain.agents import create_agent
from langchain.agents.middleware import after_model, before_model
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langgraph.types import interrupt

import tracer


def wait_at(message):
    """Wait for a file in the data folder that is named as the message is."""
    while not Path(os.environ["TRACER_DATA"], message.text).exists():
        time.sleep(0.05)


class Hesitant(GenericFakeChatModel):
    def _stream(self, messages, *args, **kwargs):
        for piece in ("Dear guest, ", "write to ", "desk@", None, "corp.", "example", " today."):
            if piece:
                yield ChatGenerationChunk(message=AIMessageChunk(piece))
            else:
                wait_at(messages[-1])


@before_model
def greeter(state, runtime):
    return None


@before_model
def gate(state, runtime):
    wait_at(state["messages"][-1])


@after_model
def signature(state, runtime):
    reply = state["messages"][-1]
    return {"messages": [AIMessage(f"{reply.text} Yours, the gatekeeper.", id=reply.id)]}


@tracer.agent("gated")
def gated():
    model = GenericFakeChatModel(messages=itertools.repeat("Come in."))
    return create_agent(model, middleware=[greeter, gate, signature])


@tracer.agent("hesitant")
def hesitant():
    return create_agent(Hesitant(messages=iter(())), middleware=[greeter])


@tracer.agent("doorman")
def doorman():
    @before_model(can_jump_to=["end"])
    def ask_name(state, runtime):
        return {
            "messages": [AIMessage(f"Welcome, {interrupt('Who is there?')}.")],
            "jump_to": "end",
        }

    return create_agent(GenericFakeChatModel(messages=iter(())), middleware=[ask_name])
