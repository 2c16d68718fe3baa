"""The queue is the same however a thread's events are cut into batches, and in any order."""

from itertools import permutations

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_tool_call
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from tests.store.stored import (
    batch,
    deliver,
    parts,
    piece,
    place_of,
    redactor,
    split,
    talk,
)
from tests.support.script import ask, calls, lookup, script
from tracer.capture.local import record
from tracer.recording.events import Pass
from tracer.store import notes, runs, threads
from tracer.store.audit.models import Item

pytestmark = pytest.mark.django_db


def queued():
    return sorted((each.code, each.run) for each in Item.objects.all())


def decided():
    config = {"configurable": {"thread_id": "1"}}
    with record() as taped:
        agent = create_agent(
            script(calls("lookup", {"query": "tea"}), "Done"),
            [lookup],
            middleware=[HumanInTheLoopMiddleware({"lookup": True})],
            name="support",
            checkpointer=InMemorySaver(),
        )
        agent.invoke(ask("Go"), config)
        asking = taped.bodies[0]
        agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)
    return asking, taped.bodies[-1]


def test_a_decision_is_listed_when_one_batch_ends_the_question_and_holds_the_answer():
    asking, answering = decided()
    start, end = split(asking, 2)

    deliver([start, batch(*parts(end), *parts(answering), like=answering)])

    assert queued() == [("decision", 2)]


def test_a_decision_is_listed_when_its_question_arrives_after_it():
    asking, answering = decided()
    start, end = split(asking, 2)

    deliver([start, answering, end])

    assert queued() == [("decision", 2)]


def test_a_note_on_an_earlier_run_leaves_a_leak_a_leak():
    hook = redactor("Vollmer", "Hide")
    thread = deliver(talk("Ask Vollmer", "Hello", "Hide Vollmer", middleware=[hook]))
    runs.settle(runs.queue(thread).id, "cancelled")
    assert queued() == [("leak", 1)]

    notes.add(threads.runs(thread)[0], "Seen", "ana")

    assert queued() == [("leak", 1)]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_leak_is_the_same_in_whichever_order_the_runs_arrive(order):
    bodies = talk("Hello", "Ask Vollmer", "Hide Vollmer", middleware=[redactor("Vollmer", "Hide")])

    deliver([bodies[place] for place in order])

    assert queued() == [("leak", 2)]


def test_a_decision_is_listed_once_when_an_earlier_run_arrives_late():
    [first] = talk("Hello", label="1")

    deliver([*decided(), first])

    assert queued() == [("decision", 3)]


def test_a_guard_stop_that_only_a_late_event_suggested_is_withdrawn():
    passing = wrap_tool_call(name="passing")(lambda request, handler: handler(request))
    [body] = talk("Go", middleware=[passing], replies=[calls("lookup", {"query": "tea"}), "Done"])
    passed = place_of(body, lambda event: type(event) is Pass)

    deliver([piece(body, 0, passed), piece(body, passed + 1, None), body])

    assert queued() == []
