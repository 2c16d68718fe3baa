"""Threads of real agents, recorded here and handed to the store or to a server."""

import time
from typing import NamedTuple
from uuid import uuid4

from langchain.agents import create_agent
from langchain.agents.middleware import (
    PIIMiddleware,
    after_model,
    before_agent,
    before_model,
    dynamic_prompt,
    wrap_model_call,
    wrap_tool_call,
)
from langchain_core.messages import AIMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from msgspec import Raw
from msgspec.structs import replace

from tests.support.played import retry
from tests.support.script import ask, lookup, script
from tracer.capture.local import record
from tracer.recording import wire


class Taken(NamedTuple):
    bodies: list[bytes]
    runs: list[str]
    """The ids of the runs, in order."""


def take(stack, *replies, turns=("Hello",), tools=(lookup,), name="test", model=None):
    config = {"configurable": {"thread_id": uuid4().hex}, "recursion_limit": 100_000}
    with record() as taped:
        model = model or script(*replies)
        saver = InMemorySaver() if len(turns) > 1 else None
        agent = create_agent(model, tools, middleware=stack, checkpointer=saver, name=name)
        for turn in turns:
            agent.invoke(ask(turn), config | {"metadata": {"sender": "desk@corp.example"}})
    batches = map(wire.unpack_batch, taped.bodies)
    runs = [wire.read_part(raw).run for batch in batches for raw in batch.parts]
    return Taken(taped.bodies, list(dict.fromkeys(runs)))


def stored(*arguments, **options):
    """Put a thread in the test's own database, and return the addresses of its runs."""
    from tracer.store.ingest import ingest

    taken = take(*arguments, **options)
    for body in taken.bodies:
        ingest(body)
    return [f"/runs/{run}" for run in taken.runs]


def sent(server, *arguments, **options):
    """Send a thread to a server, and return the addresses of its runs."""
    taken = take(*arguments, **options)
    for body in taken.bodies:
        post(server, body)
    return [f"/runs/{run}" for run in taken.runs]


def post(server, body):
    headers = {"Content-Type": wire.CONTENT_TYPE}
    server.api.post("ingest", content=body, headers=headers).raise_for_status()


def in_slices(taken, size):
    """The batches that a live run would have sent, with so many events in each."""
    for batch in map(wire.unpack_batch, taken.bodies):
        for part in map(wire.read_part, batch.parts):
            for start in range(0, len(part.events), size):
                some = replace(part, seq=part.seq + start, events=part.events[start : start + size])
                yield wire.pack_batch(
                    replace(batch, id=uuid4().hex, parts=[Raw(wire.encode(some))])
                )


def ten_middleware(small):
    """A stack that does each of the things which people come to ask about."""

    @before_agent
    def geo_lookup(state, runtime):
        if "slowly" in state["messages"][-1].text:
            time.sleep(1.5)

    @before_model(can_jump_to=["end"])
    def firewall(state, runtime):
        if "password" in state["messages"][-1].text:
            return {"messages": [AIMessage("I can't help with that.")], "jump_to": "end"}

    @before_model
    def quota(state, runtime):
        return {"jump_to": "end"} if "again" in state["messages"][-1].text else None

    @before_model
    def window(state, runtime):
        return {"messages": [RemoveMessage(each.id) for each in state["messages"][:-3]]}

    @dynamic_prompt
    def persona(request):
        return "You are a travel agent."

    @wrap_model_call
    def thrift(request, handler):
        cheap = "quick" in request.messages[-1].text
        return handler(request.override(model=small) if cheap else request)

    @wrap_tool_call
    def tool_log(request, handler):
        return handler(request)

    hooks = [geo_lookup, firewall, PIIMiddleware("email"), quota, window, persona, thrift]
    return [*hooks, retry("patient"), retry("stubborn"), tool_log]


@after_model
def shout(state, runtime):
    reply = state["messages"][-1]
    return {"messages": [AIMessage(reply.text.replace("soon", "NOW"), id=reply.id)]}


@before_model
def idle(state, runtime):
    return None
