"""kill -9 and restarts. Nothing acknowledged is lost, nothing runs twice, nothing hangs."""

import contextlib

import pytest
from websockets.exceptions import ConnectionClosed

from tests.support.tallies import UP_TO_THE_TOOL, Tally, hears_of
from tests.support.waiting import until


@pytest.mark.parametrize("part", ["worker", "everything"])
def test_a_killed_run_is_abandoned_with_its_spans_and_its_thread_goes_on(deployment, part):
    finished = Tally(deployment).send()
    finished.assert_whole()
    killed = Tally(deployment, held=True).send(after=finished).reach_tool()
    queued = Tally(deployment).send(after=killed)

    deployment.crash(part)
    killed.release()

    assert killed.status() == "abandoned"
    assert killed.recorded() == killed.counted() == UP_TO_THE_TOOL
    finished.assert_whole()
    queued.assert_whole()


def test_a_run_outlives_the_web_server(deployment):
    run = Tally(deployment, held=True).send().reach_tool()
    with deployment.down("web"):
        run.finish_unseen()
    run.assert_whole()


@pytest.mark.parametrize("service", ["postgres", "redis"])
def test_a_run_outlives_a_restart_of_a_service(team, service):
    run = Tally(team, held=True).send().reach_tool()
    with team.watch() as watcher:
        getattr(team, service).restart()
        team.await_health()
        run.release()
        run.assert_whole()
        # A page whose socket is closed connects again. One that stays open must not stay deaf.
        with contextlib.suppress(ConnectionClosed):
            until(lambda: hears_of_a_new_run(team, watcher), "a wake-up")


def hears_of_a_new_run(team, watcher):
    run = Tally(team).send()
    run.assert_whole()
    with contextlib.suppress(TimeoutError):
        hears_of(watcher, [run], seconds=1)
        return True


def test_a_message_sent_while_redis_is_down_is_run_once(team):
    team.redis.stop()
    try:
        run = Tally(team).send()
    finally:
        team.redis.start()
    run.assert_whole()
