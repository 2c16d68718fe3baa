"""The outbox while nothing takes from it, as when the server hangs."""

from concurrent.futures import ThreadPoolExecutor

from langchain.agents import create_agent

from tests.support.script import ask, script
from tracer import limits
from tracer.capture.local import record
from tracer.recording.wire import unpack_batch

THREAD = {"configurable": {"thread_id": "1"}}


def test_a_full_queue_counts_what_it_drops_and_what_arrives_later_is_whole(monkeypatch):
    monkeypatch.setattr(limits, "QUEUE_BYTES", 3 * limits.MIB)
    with record() as taped:
        agent = create_agent(script())
        agent.invoke(ask("large " * 800_000))
        agent.invoke(ask("Said while it was full. " * 20), THREAD)
        dropped = sum(unpack_batch(body).dropped for body in taped.bodies)
        agent.invoke(ask("Said while it was full. " * 20), THREAD)
    first, starved, later = taped.runs
    assert (starved.start, starved.spans, starved.status) == (None, [], "completed")
    assert starved.end.dropped == 1 + 2 * len(later.spans) + len(later.steps)
    assert dropped == first.end.dropped + starved.end.dropped
    assert (later.end.dropped, later.unplaced) == (0, 0)
    texts = [message.text for message in later.state_after.messages]
    assert texts == ["Said while it was full. " * 20, "Done."]


def test_many_large_runs_do_not_pile_up_unpacked(taped):
    agent = create_agent(script())
    for turn in range(20):
        agent.invoke(ask(f"{turn:04}" * 200_000))
        assert len({feed for feed, _ in taped.outbox.unpacked}) < 6


def test_a_run_that_waits_for_the_sender_lets_it_close_an_abandoned_run(taped, monkeypatch):
    """The cycle collector may close a stream in the sender's thread, at any moment."""
    agent = create_agent(script())
    abandoned = agent.stream(ask("Hi"), THREAD, stream_mode="values")
    next(abandoned)
    assert taped.bodies
    sender, closed = ThreadPoolExecutor(1), []

    def wake():
        taped.outbox.asleep = False
        closed.append(sender.submit(abandoned.close).result(timeout=10))

    monkeypatch.setattr(taped.outbox, "wake", wake)
    agent.invoke(ask("Again"), THREAD)
    sender.shutdown()
    assert closed
    assert [run.status for run in taped.runs] == ["cancelled", "completed"]
