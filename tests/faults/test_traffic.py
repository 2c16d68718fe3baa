"""Batches that arrive badly, a full disk, a crowd, and a browser that stops reading."""

import contextlib
import json
import random
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from tests.agents.tally import tally
from tests.support.script import ask
from tests.support.server import TEST_AGENTS
from tests.support.tallies import Tally, hears_of
from tests.support.waiting import PATIENCE_SECONDS, until
from tracer.capture.local import record
from tracer.recording import wire


class Outside(Tally):
    """A run in this process, whose batches the test delivers as it likes."""

    def __init__(self, deployment):
        super().__init__(deployment)
        with record() as taped:
            tally().invoke(ask(str(self.file)))
        [self.body] = taped.bodies
        self.batch = wire.unpack_batch(self.body)
        [self.part] = map(wire.read_part, self.batch.parts)

    def piece(self, start, stop):
        """Some of the events. The blobs travel with the first."""
        blobs = self.part.blobs if start == 0 else {}
        part = msgspec.structs.replace(
            self.part, seq=start, events=self.part.events[start:stop], blobs=blobs
        )
        return self.packed(msgspec.Raw(wire.encode(part)))

    def packed(self, *parts):
        return wire.pack_batch(msgspec.structs.replace(self.batch, parts=list(parts)))

    def post(self, body):
        headers = {"Content-Type": wire.CONTENT_TYPE}
        return self.deployment.api.post("ingest", content=body, headers=headers)

    def assert_whole(self):
        stored = self.deployment.api.get(f"runs/{self.part.run}").raise_for_status().json()
        self.thread, self.index = stored["thread"], 0
        super().assert_whole()


@pytest.mark.parametrize("seed", range(3))
def test_pieces_that_repeat_overlap_and_race_are_stored_once(deployment, seed):
    run = Outside(deployment)
    pieces = [run.piece(start, start + 3) for start in range(0, len(run.part.events), 2)] * 2
    random.Random(seed).shuffle(pieces)
    with ThreadPoolExecutor(4) as pool:
        assert {reply.status_code for reply in pool.map(run.post, pieces)} == {200}
    run.assert_whole()
    assert run.post(run.body).is_success  # Late, after the run was closed.
    run.assert_whole()


def test_a_bad_part_is_counted_and_costs_its_neighbour_nothing(deployment):
    run, before = Outside(deployment), metrics(deployment)["tracer_rejected_events_total"]
    reply = run.post(run.packed(msgspec.Raw(wire.encode("not a part")), *run.batch.parts))
    assert reply.json()["rejected"] == 1
    run.assert_whole()
    assert metrics(deployment)["tracer_rejected_events_total"] == before + 1


def test_a_program_is_told_that_a_page_is_open(deployment):
    run = Outside(deployment)
    with deployment.watch():
        until(lambda: run.post(run.body).json()["watched"], "the receipt to say so")


def metrics(deployment):
    lines = deployment.http.get("metrics").text.splitlines()
    return {name: float(value) for name, value in (x.split() for x in lines if x[0] != "#")}


def test_the_metrics_show_a_run_that_waits(deployment):
    first = Tally(deployment, held=True).send().reach_tool()
    second = Tally(deployment).send(after=first)
    assert metrics(deployment)["tracer_queue_depth"] == 1
    first.release()
    second.assert_whole()
    assert metrics(deployment)["tracer_queue_depth"] == 0


def test_a_full_disk_acknowledges_nothing_and_loses_nothing(deployment):
    earlier, run = Outside(deployment), Outside(deployment)
    assert earlier.post(earlier.body).is_success
    with deployment.disk_full():
        reply = run.post(run.body)
    assert reply.is_server_error
    deployment.await_health()
    assert run.post(run.body).is_success
    for each in (earlier, run, Tally(deployment).send()):
        each.assert_whole()


def test_a_socket_that_is_never_read_holds_nobody_up(deployment):
    clogged = socket.socket()
    clogged.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    clogged.connect(("127.0.0.1", deployment.port))
    with deployment.watch(sock=clogged, max_queue=1), deployment.watch() as reader:
        runs = [Outside(deployment) for _ in range(6)]
        for run in runs:
            for start in range(len(run.part.events)):
                assert run.post(run.piece(start, start + 1)).is_success
            run.assert_whole()
        hears_of(reader, runs)


def test_fifty_runs_at_once_before_twenty_watchers_stay_apart(deployment):
    in_workers = [Tally(deployment) for _ in range(50)]
    outside = [Outside(deployment) for _ in range(50)]

    def follow(watcher):
        """As a browser does: read the run list again after being woken."""
        statuses = Counter()
        for _ in range(3):
            watcher.recv(PATIENCE_SECONDS)
            statuses[deployment.http.get("").status_code] += 1
        return statuses

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(120) as pool:
        watchers = [stack.enter_context(deployment.watch()) for _ in range(20)]
        pages = pool.map(follow, watchers)
        sent = pool.map(Tally.send, in_workers)
        posted = pool.map(lambda run: run.post(run.body).status_code, outside)
        assert set(posted) == {200}
        assert sum(pages, Counter()) == {200: 60}
        for run in (*sent, *outside):
            run.assert_whole()
    assert len({run.thread for run in in_workers + outside}) == 100
    assert "database is locked" not in deployment.log.read_text()


def test_a_run_that_hangs_meets_the_time_limit(start_server):
    server = start_server("--agents", TEST_AGENTS, env={"TRACER_RUN_SECONDS": "5"})
    hung = Tally(server, held=True).send()
    assert hung.status() == "failed"
    assert "time limit of 5 seconds" in json.dumps(hung.run())
