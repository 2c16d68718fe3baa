import datetime as dt
import math
import threading
from dataclasses import dataclass
from typing import Any, NotRequired

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import AgentState, before_agent, before_model
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from tests.capture.stacks import only, sent
from tests.support.openai_server import OpenAIServer
from tests.support.script import ask, script
from tracer.recording.values import Cut, Instance


class Holding(AgentState):
    held: NotRequired[Any]


def holding(value, *others):
    @before_agent(state_schema=Holding)
    def hold(state, runtime):
        return {"held": value}

    create_agent(script(), middleware=[hold, *others]).invoke(ask("Hi"))


def test_awkward_values_and_keys_come_back_exactly(taped):
    odd = [
        "a\0b",
        "\ud800",
        "\ud800" * 300,
        2**64 + 1,
        b"\xff",
        dt.datetime(2027, 1, 2, tzinfo=dt.UTC),
    ]
    value = {"values": odd, "keys": dict.fromkeys([*odd, 1, None, (1, 2)], 0)}
    holding({**value, "nan": math.nan})
    held = dict(taped.runs[0].state_after["held"])
    assert math.isnan(held.pop("nan"))
    assert held == value


def test_what_cannot_be_recorded_is_cut_and_its_neighbours_are_kept(taped):
    class Hostile:
        def __repr__(self):
            raise RuntimeError

        def __eq__(self, other):
            raise RuntimeError

    value = {"before": 1, "lock": threading.Lock(), "hostile": Hostile()}
    value |= {"cycle": value, "after": 2}
    holding(value)
    held = taped.runs[0].state_after["held"]
    assert (held["before"], held["after"], held["cycle"]) == (1, 2, Cut("a cycle"))
    assert held["lock"] == Cut("lock object")
    assert held["hostile"].reason.endswith("Hostile object")


def test_a_change_inside_an_object_is_seen(taped):
    class Item(BaseModel):
        tags: list[str]

    @dataclass
    class Cart:
        item: Item

    @before_model
    def tag(state, runtime):
        state["held"].item.tags.append("sale")

    holding(Cart(Item(tags=[])), tag)
    span = only(taped.runs[0], "before_model")
    assert isinstance(span.input["held"], Instance)
    assert span.input["held"].fields["item"].fields == {"tags": []}
    assert span.input_after["held"].fields["item"].fields == {"tags": ["sale"]}


def test_an_image_in_a_long_thread_is_sent_once(taped):
    image = {"type": "image", "base64": "QUJD" * 250_000, "mime_type": "image/png"}
    agent = create_agent(script(), checkpointer=InMemorySaver())
    for content in [[image], *["More?"] * 9]:
        agent.invoke(ask(content), {"configurable": {"thread_id": "1"}})
    assert len(sent(taped.bodies)) < 1_100_000
    assert taped.runs[-1].state_after.messages[0].content == [image]


def test_an_api_key_is_nowhere_even_when_an_error_quotes_it(taped):
    key = "sk-" + "7f3a" * 8
    with OpenAIServer("Hello.") as server:
        model = server.model().__class__(model="large", api_key=key, base_url=server.url)

        @before_model(state_schema=Holding)
        def keep(state, runtime):
            if "held" in state:
                raise PermissionError(f"Incorrect API key provided: {key}")
            return {"held": model}

        agent = create_agent(model, middleware=[keep])
        result = agent.invoke(ask("Hi"), {"configurable": {"service_token": "hunter2"}})
        with pytest.raises(PermissionError):
            agent.invoke(result)
    everything = sent(taped.bodies)
    assert b"Incorrect API key provided: ****" in everything
    assert key.encode() not in everything
    assert b"hunter2" not in everything
