"""Recorded changes, applied in order, give what a real agent's model saw and its state holds."""

import copy
import operator
import random
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.agents import middleware as mw
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command

from tests.support.script import ask, calls, lookup, script
from tracer.analysis.blame import blame
from tracer.analysis.changes import changes_of
from tracer.analysis.conversation import conversation
from tracer.capture.local import record


class State(mw.AgentState):
    count: int
    log: Annotated[list, operator.add]


def reworded(message, rng):
    return message.model_copy(update={"content": f"{message.text} w{rng.randrange(99)}"})


def reshaped(messages, rng):
    """Drop, reword, insert, copy and shuffle at random. The newest message stays last."""
    *older, newest = messages
    older = [
        reworded(each, rng) if rng.random() < 0.3 else each for each in older if rng.random() < 0.8
    ]
    older = [each.model_copy(update={"id": None}) if rng.random() < 0.2 else each for each in older]
    if rng.random() < 0.4:
        older.insert(rng.randint(0, len(older)), HumanMessage(f"note {rng.randrange(3)}"))
    if rng.random() < 0.3:
        rng.shuffle(older)
    return [*older, newest]


def random_middleware(rng, name):
    def node(state, runtime):
        messages, roll = state["messages"], rng.randrange(7)
        if roll == 0:
            rng.choice(messages).content += " in place"
        return [
            None,
            None,
            {"messages": [reworded(rng.choice(messages), rng)]},
            {"messages": [RemoveMessage(each.id) for each in messages[:-1][:1]]},
            {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *reshaped(messages, rng)]},
            {"messages": messages[-2:], "count": rng.randrange(3)},
            {"log": [name]},
        ][roll]

    def model(request, handler):
        if rng.random() < 0.1:
            return AIMessage("cached")
        for _ in range(rng.choice([1, 1, 2])):
            response = handler(request.override(messages=reshaped(request.messages, rng)))
        if rng.random() < 0.4:
            response = mw.ModelResponse([reworded(response.result[0], rng)])
        if rng.random() < 0.3:
            return mw.ExtendedModelResponse(response, Command(update={"log": [name]}))
        return response

    def tool(request, handler):
        result = handler(request)
        return reworded(result, rng) if rng.random() < 0.5 else result

    hook, function = rng.choice(
        [
            (each, node)
            for each in (mw.before_agent, mw.before_model, mw.after_model, mw.after_agent)
        ]
        + [(mw.wrap_model_call, model), (mw.wrap_tool_call, tool)]
    )
    return hook(name=name, state_schema=State)(function)


def said(messages):
    return [(getattr(each, "role", None) or each.type, each.text) for each in messages]


def applied(messages, changes):
    changes = [each for each in changes if each.is_message]
    gone = {each.places[0] for each in changes}
    result = [message for place, message in enumerate(messages) if place not in gone]
    for change in changes:
        if change.after:
            result.insert(change.places[1], change.after)
    return result


def through(span, messages, state, sent):
    """What a wrap hook or call returns, from the calls' own answers and the changes alone."""
    if span.is_call:
        if span.kind == "model":
            sent.append(said(messages))
        return list(span.output.messages)
    changes, result = changes_of(span), []
    for child in span.children:
        inward = [c for c in changes if c.direction == "in" and c.attempt == child.start.attempt]
        result = through(child, applied(messages, inward), state, sent)
    state |= {c.field: c.after for c in changes if c.direction == "state"}
    return applied(result, [c for c in changes if c.direction == "out"])


@pytest.mark.parametrize("seed", range(60))
def test_applying_the_recorded_changes_in_order_reproduces_the_real_state(seed):
    rng = random.Random(seed)
    stack = [random_middleware(rng, f"m{number}") for number in range(rng.randint(1, 7))]
    replies = [
        calls("lookup", {"query": f"q{n}"}) if rng.random() < 0.4 else f"reply {n}"
        for n in range(12)
    ]
    sent_really = []

    def answer(messages):
        sent_really.append(said(messages))
        return replies.pop(0) if replies else f"reply {len(sent_really)}"

    with record() as taped:
        agent = create_agent(
            script(answer), [lookup], middleware=stack, checkpointer=InMemorySaver()
        )
        config = {"configurable": {"thread_id": "1"}}
        results = [copy.deepcopy(agent.invoke(ask(f"question {n}"), config)) for n in range(3)]

    state, sent = {"log": []}, []
    for run, real in zip(taped.runs, results, strict=True):
        # A checkpoint does not keep an edit in place that no write followed.
        messages = [*run.state_before.messages, *run.input.messages]
        for span in run.roots:
            if span.is_node:
                messages = applied(messages, changes_of(span))
                state |= {c.field: c.after for c in changes_of(span) if not c.is_message}
            else:
                messages = messages + through(span, messages, state, sent)
        assert said(messages) == said(real.pop("messages"))
        assert state == real
    assert sent == sent_really
    standing = [entry.message for entry in conversation(taped.runs) if not entry.removed]
    assert said(standing) == said(messages)
    for call in (span for span in taped.runs[-1].spans if span.kind == "model"):
        entries = blame(taped.runs, call).messages
        assert said(entry.message for entry in entries) == said(call.input.messages)
        assert all(entry.last for entry in entries if " w" in entry.message.text)
