import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from tests.store.stored import parts, talk
from tests.support.waiting import until
from tracer.recording import wire
from tracer.store.ingest import SMALL
from tracer.web.ingest import sharing


def helpers(parent):
    found = []
    for child in parent.children():
        with suppress(psutil.Error):
            found += [child] * ("tracer.web.ingest.helper" in child.cmdline())
    return found


def large():
    return talk(os.urandom(2 * SMALL).hex())[0]


def stored(server):
    return len(server.api.get("threads", params={"limit": 1000}).json()["items"])


def test_overlapping_large_batches_start_a_helper_and_are_all_stored(start_server):
    server, sent = start_server(), []

    def post(body):
        headers = {"Content-Type": wire.CONTENT_TYPE}
        sent.append(server.http.post(wire.INGEST_PATH, content=body, headers=headers).json())

    def flood():
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(post, [large() for _ in range(8)]))
        return helpers(server.child("web"))

    post(large())
    assert not helpers(server.child("web"))
    until(flood, "a helper to start")

    assert sent == [{"rejected": 0, "forget": [], "watched": False}] * stored(server)


@pytest.mark.parametrize("mishap", ["killed", "refusal"])
def test_a_helper_stores_and_wakes_and_is_replaced_after_a_mishap(
    start_server, monkeypatch, mishap
):
    server, woken, helper = start_server(), [], sharing.Helper()
    monkeypatch.setenv("TRACER_DATA", str(server.data))
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "tracer.settings")
    monkeypatch.setattr(sharing, "wake", woken.extend)
    [first], [second] = talk("First"), talk("Second")

    assert until(lambda: helper.offer(first), "the helper to start") == wire.Receipt()
    if mishap == "killed":
        [process] = helpers(psutil.Process())
        process.kill()
    assert helper.offer(second if mishap == "killed" else b"not a batch") is None
    until(lambda: helper.offer(second), "another helper")

    assert [each.run for each in woken] == [parts(body)[0].run for body in (first, second)]
    assert stored(server) == 2
    helper._pipe.close()
    until(lambda: not helpers(psutil.Process()), "the helper to end with its pipe")
