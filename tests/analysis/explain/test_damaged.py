"""A recording may be unfinished, have gaps or come from a faulty sender. Analysis still answers."""

import copy
import random

import pytest
from langchain.agents import create_agent
from langchain.agents import middleware as mw
from langchain_core.messages import AIMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver

from tests.support.played import resume, retry
from tests.support.script import ask, calls, lookup, script
from tracer.analysis.blame import blame
from tracer.analysis.changes import changes_of, chips
from tracer.analysis.conversation import conversation
from tracer.analysis.findings import find
from tracer.analysis.ghosts import skipped
from tracer.analysis.summary import summarize
from tracer.capture.local import record
from tracer.recording import wire
from tracer.recording.contents import Contents
from tracer.recording.runs import assemble


@mw.before_model(can_jump_to=["end"])
def trim(state, runtime):
    if len(state["messages"]) > 4:
        return {"messages": [RemoveMessage(state["messages"][1].id)], "jump_to": "end"}


@mw.after_model
def repeat(state, runtime):
    if state["messages"][-1].text:
        return {"messages": [AIMessage(state["messages"][-1].text + "!")], "jump_to": "nowhere"}


@mw.wrap_tool_call
def widen(request, handler):
    request.tool_call["args"]["query"] = "all"
    return handler(request)


@pytest.fixture(scope="module")
def thread():
    gate = mw.HumanInTheLoopMiddleware({"lookup": True})
    stack = [gate, mw.PIIMiddleware("email"), trim, repeat, widen, retry("a", 2), retry("b", 2)]
    model = script(*[ConnectionError()] * 3, calls("lookup", {"query": "a"}), "Done.")
    with record() as taped:
        agent = create_agent(model, [lookup], middleware=stack, checkpointer=InMemorySaver())
        for turn in (ask("I am al@corp.example"), resume("approve"), ask("More")):
            list(agent.stream(turn, {"configurable": {"thread_id": "1"}}, stream_mode="messages"))
    parts = [wire.read_part(raw) for body in taped.bodies for raw in wire.unpack_batch(body).parts]
    blobs = {digest: blob for part in parts for digest, blob in part.blobs.items()}
    return [wire.read_events(part.events) for part in parts], blobs, taped.runs[0].agent


def damaged(events, everything, rng):
    """Drop some events, cut the run short, and give fields the values of other events."""
    kept = [copy.copy(each) for each in events if rng.random() > 0.03]
    for event in rng.sample(kept, len(kept) // 3):
        donor = rng.choice([each for each in everything if type(each) is type(event)])
        name = rng.choice(event.__struct_fields__)
        setattr(event, name, getattr(donor, name))
    return kept[: rng.choice([None, None, rng.randint(0, len(kept))])]


@pytest.mark.parametrize("seed", range(5))
def test_every_analysis_answers_and_points_only_at_spans_that_exist(thread, seed):
    events, blobs, code = thread
    everything = [event for run in events for event in run]
    rng = random.Random(seed)
    for _ in range(20):
        contents = Contents({d: blob for d, blob in blobs.items() if rng.random() > 0.02}.get)
        runs = [assemble(damaged(run, everything, rng), contents, lambda _: code) for run in events]
        assert all(entry.run < len(runs) for entry in conversation(runs))
        for place, run in enumerate(runs):
            ids = {span.id for span in run.spans}
            assert summarize(run).spans == len(ids)
            assert all(ids >= set(finding.spans) for finding in find(run, runs[:place]))
            assert all(ghost.after.id in ids for ghost in skipped(run))
            for span in run.spans:
                assert all(chips(span))
                assert all(c.title and isinstance(c.pieces, list) for c in changes_of(span))
                if span.kind == "model":
                    sent = span.input.messages if span.input else ()
                    assert len(blame(runs[: place + 1], span).messages) == len(sent)
