import datetime as dt
import math
import threading
from collections import OrderedDict
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NotRequired

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import AgentState, before_agent, before_model, wrap_model_call
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from tests.capture.stacks import only, sent
from tests.support.openai_server import OpenAIServer
from tests.support.script import ask, script
from tracer import limits
from tracer.capture import session
from tracer.recording.values import Cut, Instance

NOON = dt.datetime(2027, 1, 2, 12, tzinfo=dt.UTC)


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


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (1, True),
        (1, 1.0),
        (0.0, -0.0),
        (Decimal("1.5"), Decimal("1.50")),
        (NOON, NOON.astimezone(dt.timezone(dt.timedelta(hours=8)))),
    ],
)
def test_a_value_that_equals_the_last_is_still_recorded_as_itself(taped, old, new):
    @before_model(state_schema=Holding)
    def coerce(state, runtime):
        return {"held": {"n": [new]}}

    holding({"n": [old]}, coerce)
    span = only(taped.runs[0], "before_model")
    assert repr([span.input["held"], span.state_after["held"]]) == repr(
        [{"n": [old]}, {"n": [new]}]
    )


@pytest.mark.parametrize("kind", [list, tuple])
@pytest.mark.parametrize("note", [{"role": "user", "content": "Note"}, ("user", "Note"), "Note"])
def test_messages_in_any_spelling_are_recorded_as_messages(taped, kind, note):
    @wrap_model_call
    def remind(request, handler):
        return handler(request.override(messages=kind([*request.messages, note])))

    create_agent(script(), middleware=[remind]).invoke(ask("Hi"))
    passed = only(taped.runs[0], "wrap_model_call").attempts[0].request
    assert [(each.role, each.text) for each in passed.messages] == [
        ("human", "Hi"),
        ("human", "Note"),
    ]


def test_a_key_in_a_header_or_deep_in_the_config_is_nowhere(taped):
    key, nested = "gw-" + "9c1e" * 6, "nested-" + "41" * 8
    with OpenAIServer("Hello.") as server:
        headers = {"Authorization": f"Bearer {key}"}
        model = type(server.model())(
            model="large", api_key="none", base_url=server.url, default_headers=headers
        )
        crm = {"api_key": nested, "region": "north", "headers": OrderedDict(Authorization=nested)}
        config = {"configurable": {"crm": crm}}
        create_agent(model).invoke(ask(f"Why is {key} refused?"), config)
    everything = sent(taped.bodies)
    assert (key.encode() in everything, nested.encode() in everything) == (False, False)
    assert taped.runs[0].setting["configurable"]["crm"]["region"] == "north"


def test_what_a_long_lived_thread_no_longer_holds_is_forgotten(taped, monkeypatch):
    monkeypatch.setattr(limits, "REMEMBERED_BYTES", 200_000)
    agent, sizes = create_agent(script()), []
    for turn in range(30):
        agent.invoke(ask(f"{turn} " * 20_000), {"configurable": {"thread_id": "1"}})
        sizes.append(session.active.memory(next(iter(taped.threads)), lasting=True).size)
    assert max(sizes) < 300_000
    assert [run.input.messages[0].text[:3] for run in taped.runs[-2:]] == ["28 ", "29 "]
