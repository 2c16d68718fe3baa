from tests.analysis.compare.takes import appends
from tests.store.stored import EMAIL, pii, replay, store, work
from tracer.runner.bulk.judging import judge
from tracer.runner.comparing import pair
from tracer.store import runs, threads


def judged(original, again):
    return judge(pair(original.id, again.id))


def silent_replay(original):
    again = threads.create(original.agent, origin=original, mode="offline")
    return again, work(again, "Hello")[0]


def test_a_replay_whose_recording_never_arrived_is_not_unchanged(db):
    original = store("Hello")
    assert judged(original, silent_replay(original)[0]).outcome == "failed"


def test_a_replay_that_could_not_start_blames_no_middleware(db):
    original = store("Hello", middleware=[appends("brief", "Be brief.")])
    again, run = silent_replay(original)
    runs.settle(run.id, "failed", "The stack could not be built.")
    judgement = judged(original, again)
    assert (judgement.outcome, judgement.middleware) == ("failed", "")


def test_a_value_that_got_out_in_the_original_too_is_not_a_new_leak(db):
    original = store(f"I am {EMAIL}")
    again = replay(original, f"I am {EMAIL}", middleware=[appends("brief", "Be brief.")])
    assert judged(original, again).outcome == "changed"


def test_a_leak_is_new_even_if_the_original_leaks_in_a_run_that_came_later(db):
    original = store(f"I am {EMAIL}", middleware=[pii()], label="leaks-later")
    again = replay(original, f"I am {EMAIL}")
    store(f"Still {EMAIL}", label="leaks-later")
    assert judged(original, again).outcome == "leaking"
