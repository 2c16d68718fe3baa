"""Values are copied in the hook and packed later: neither the wait nor the reuse may show."""

import gc
import random
from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import Annotated, Any, NotRequired

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    before_agent,
    before_model,
    wrap_model_call,
    wrap_tool_call,
)
from langchain_core.messages import HumanMessage
from langgraph.graph.message import add_messages
from langgraph.types import TracePolicy, omit_payload
from pydantic import BaseModel, SecretStr

from tests.capture.stacks import only, sent
from tests.support.script import Script, ask, calls, lookup, script
from tracer.capture import credentials
from tracer.capture.convert import convert
from tracer.capture.memory import ThreadMemory
from tracer.capture.packing import freeze
from tracer.recording.values import Cut


class Holding(AgentState):
    held: NotRequired[Any]


class Colour(Enum):
    RED = 1
    GREEN = 2


class Level(StrEnum):
    HIGH = "high"


class Order(BaseModel):
    lines: list


@dataclass(eq=False)
class Member:
    lines: list


def any_value(dice, depth=0):
    scalars = [0, 1, 1.0, True, 2.5, None, "text", f"{dice.randrange(3)} " * 150, *Colour]
    if depth > 1 or dice.random() < 0.4:
        return dice.choice(scalars)
    items = [any_value(dice, depth + 1) for _ in range(dice.choice([0, 2, 17]))]
    keyed = {f"key {place}": item for place, item in enumerate(items)}
    member = Member(items)
    return dice.choice(
        [items, keyed, tuple(items), Order(lines=items), member, {member}, {member: 1}]
    )


def edit(dice, value):
    """Change some list or dictionary within a value, in place."""
    inner = getattr(value, "lines", value)
    parts = [*inner.values()] if type(inner) is dict and 1 not in inner.values() else [*inner]
    nested = [part for part in parts if not isinstance(part, str | int | float | Enum | None)]
    if nested and dice.random() < 0.7:
        edit(dice, dice.choice(nested))
    elif type(inner) is dict:
        inner[f"key {dice.randrange(20)}"] = any_value(dice, 1)
    elif type(inner) is list:
        inner.insert(dice.choice([0, len(inner)]), any_value(dice, 1))


def spelled(state):
    """With `repr`, 1 is not True."""
    return {key: repr(freeze(state[key] if key == "held" else [*state[key]])) for key in state}


@pytest.mark.parametrize("seed", range(12))
def test_what_is_recorded_is_the_live_value_at_that_moment(taped, seed):
    dice, seen = random.Random(seed), {}

    def meddle(name, state):
        before, message = spelled(state), dice.choice(state["messages"])
        match dice.randrange(5):
            case 0 | 1:
                edit(dice, state["held"])
            case 2:
                message.content = f"Edit {dice.random()}"
            case 3:
                message.additional_kwargs["note"] = [dice.random()]
        seen.setdefault(name, []).append((before, spelled(state)))

    def node(name):
        @before_model(name=name)
        def hook(state, runtime):
            meddle(name, state)
            return {"held": [*state["held"], any_value(dice)]} if dice.random() < 0.3 else None

        return hook

    def wrap(name, decorator):
        @decorator(name=name)
        def hook(request, handler):
            meddle(name, request.state)
            return handler(request)

        return hook

    stack = [node("a"), node("b"), wrap("c", wrap_model_call), wrap("d", wrap_model_call)]
    stack += [wrap("e", wrap_tool_call)]
    model = script(*(calls("lookup", {"query": str(turn)}) for turn in range(3)), "Done.")
    agent = create_agent(model, [lookup], middleware=stack, state_schema=Holding)
    result = agent.invoke(ask("Hi") | {"held": [any_value(dice) for _ in range(14)]})

    def read(snapshot, prefix):
        return spelled({key: snapshot[prefix + key] for key in ("messages", "held")})

    [run], recorded = taped.runs, {}
    for span in run.spans:
        if not span.is_call:
            prefix, after = "state." * span.is_wrap, span.input_after or span.input
            pair = (read(span.input, prefix), read(after, prefix))
            recorded.setdefault(span.name, []).append(pair)
    assert recorded == seen
    assert read(run.state_after, "") == spelled(result)


@pytest.mark.parametrize("seed", range(12))
def test_a_growing_collection_has_the_digest_that_packing_it_afresh_gives(seed):
    def digest(memory):
        memory.check(True)
        return memory.take({"held": held}, watched=True).fields["held"].digest()

    dice, memory, held = random.Random(seed), ThreadMemory({}, None), {"rows": [], "files": {}}
    for turn in range(30):
        held["rows"].append(any_value(dice, 1))
        held["files"][f"file {turn}"] = any_value(dice, 1)
        edit(dice, held)
        assert digest(memory) == digest(ThreadMemory({}, None))


@pytest.mark.parametrize("holder", [set, frozenset, dict.fromkeys])
def test_what_a_hidden_hook_writes_into_a_member_or_key_is_in_no_earlier_snapshot(taped, holder):
    member, secret = Member([]), "a diagnosis"

    class Private(AgentMiddleware):
        trace_policy = TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload)

        def before_model(self, state, runtime):
            member.lines.append(secret)

    @before_agent(state_schema=Holding)
    def hold(state, runtime):
        return {"held": holder([member])}

    create_agent(script(), middleware=[hold, Private()]).invoke(ask("Hi"))
    assert secret.encode() not in sent(taped.bodies)
    assert only(taped.runs[0], "before_model").end.mutated == ("held",)


@pytest.mark.parametrize(
    ("old", "new"),
    [({"a": "1", "b": "2"}, {"b": "2", "a": "1"}), ("high", Level.HIGH), ({1}, frozenset({True}))],
)
def test_a_part_of_a_new_value_is_not_taken_from_one_that_only_equals_it(taped, old, new):
    @before_model(state_schema=Holding)
    def rank(state, runtime):
        return {"held": {"round": 2, "part": new}}

    agent = create_agent(script(), middleware=[rank])
    agent.invoke(ask("Hi") | {"held": {"round": 1, "part": old}})
    assert repr(taped.runs[0].state_after["held"]["part"]) == repr(freeze(new))


def test_what_a_reducer_changes_in_place_is_the_steps_doing_and_no_hooks(taped):
    def stamping(earlier, added):
        for message in earlier:
            message.additional_kwargs["read"] = True
        return add_messages(earlier, added)

    class Stamped(AgentState):
        messages: Annotated[list, stamping]

    idle = before_model(lambda state, runtime: None, name="idle")
    model = script(calls("lookup", {"query": "rain"}), "Done.")
    result = create_agent(model, [lookup], middleware=[idle], state_schema=Stamped).invoke(
        ask("Hi")
    )
    [run] = taped.runs
    assert [*run.state_after.messages] == freeze(result["messages"])
    assert [span.end.mutated for span in run.spans if span.is_node] == [(), ()]


def test_a_key_is_scrubbed_though_many_others_came_before_its_run_was_packed(taped):
    class Keyed(Script):
        key: SecretStr

    keys = [f"sk-tenant-{number:08}" for number in range(credentials._MOST_KEYS + 10)]
    create_agent(Keyed(key=keys[0])).invoke(ask(f"Why is {keys[0]} refused?"))
    for key in keys[1:]:
        credentials.remember_keys(Keyed(key=key))
    assert keys[0].encode() not in sent(taped.bodies)


def test_a_cycle_is_not_followed_round_and_round(taped, monkeypatch):
    converted = []
    monkeypatch.setattr(
        "tracer.capture.shadows.convert", lambda value: converted.append(value) or convert(value)
    )
    held = {"member": Member([])}
    held["all"] = held
    create_agent(script(), state_schema=Holding).invoke(ask("Hi") | {"held": held})
    assert taped.runs[0].state_after["held"]["all"] == Cut("a cycle")
    assert len(converted) < 10


@pytest.mark.parametrize(
    "large", [[0.5] * 50_000, [*range(50_000)], {*range(50_000)}, bytearray(400_000)], ids=type
)
def test_a_large_value_without_text_counts_against_what_is_remembered(large):
    memory = ThreadMemory({}, None)
    memory.take({"held": large})
    assert memory.size >= 400_000


def test_a_value_that_cannot_be_copied_counts_once():
    memory, held = ThreadMemory({}, None), ["text" * 1000]
    held.append(held)
    sizes = {memory.take({"held": held}) and memory.size for _ in range(3)}
    assert len(sizes) == 1


def test_a_run_leaves_nothing_of_captures_to_the_cycle_collector(taped):
    """With one tool call, since LangGraph makes a cycle of its own around parallel ones."""
    stack = [
        before_model(lambda state, runtime: {"messages": [HumanMessage("Note")]}, name="note"),
        wrap_model_call(lambda request, handler: handler(request), name="model"),
        wrap_tool_call(lambda request, handler: handler(request), name="tool"),
    ]
    model = script(calls("lookup", {"query": "rain"}), "Done.")
    agent = create_agent(model, [lookup], middleware=stack)
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        agent.invoke(ask("Hi"))
        assert taped.bodies
        gc.collect()
        modules = {str(type(each).__module__) for each in gc.garbage}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert [name for name in modules if name.startswith("tracer.")] == []
