"""Input past a limit is refused by a web server that has little memory and CPU time to spare."""

import resource

import pytest
import zstandard

from tests.support.services import program
from tracer import limits

SPARE_BYTES = 200 * limits.MIB
SPARE_SECONDS = 15


@pytest.fixture
def capped(embedded):
    program("prlimit")  # Only Linux can cap a process that is already running.
    web = embedded.child("web")
    caps = {
        resource.RLIMIT_DATA: web.memory_info().data + SPARE_BYTES,
        resource.RLIMIT_CPU: int(sum(web.cpu_times()[:2])) + SPARE_SECONDS,
    }
    for kind, cap in caps.items():
        web.rlimit(kind, (cap, resource.RLIM_INFINITY))
    yield embedded
    for kind in caps:
        web.rlimit(kind, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


def bomb(mebibytes, *, states_its_size):
    size = mebibytes * limits.MIB if states_its_size else -1
    packer = zstandard.ZstdCompressor(level=1).compressobj(size)
    zeros = bytes(limits.MIB)
    return b"".join(packer.compress(zeros) for _ in range(mebibytes)) + packer.flush()


@pytest.mark.parametrize(("states_its_size", "status"), [(True, 413), (False, 400)])
def test_a_batch_that_unpacks_to_a_gigabyte_is_refused(capped, states_its_size, status):
    reply = capped.api.post("ingest", content=bomb(1024, states_its_size=states_its_size))
    assert reply.status_code == status, reply.text


def test_a_batch_that_nests_without_end_is_refused(capped):
    body = zstandard.compress(b"\x82\xa6format\x01\xa5parts" + b"\x91" * 5_000_000)
    assert capped.api.post("ingest", content=body).status_code == 400


def test_a_request_that_nests_without_end_is_refused(capped):
    reply = capped.api.post("threads", content='{"context":' * 500_000)
    assert f"more than {limits.JSON_DEPTH} levels" in reply.json()["detail"]


def test_a_message_past_its_length_is_refused(capped):
    text = "x" * (limits.MESSAGE_LENGTH + 1)
    reply = capped.api.post("threads", json={"agent": "tally", "text": text})
    assert f"{limits.MESSAGE_LENGTH:,} characters at most" in reply.json()["detail"]
