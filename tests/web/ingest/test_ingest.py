import pytest
import zstandard
from django.db import OperationalError

from tests.store.stored import questions, talk
from tracer import limits
from tracer.recording import wire


@pytest.fixture
def post(api_as):
    client = api_as("ingest")
    return lambda body: client.post(wire.INGEST_PATH, body, content_type=wire.CONTENT_TYPE)


def test_a_posted_batch_is_listed_once_it_is_acknowledged(post):
    assert post(talk("Hello")[0]).json()["rejected"] == 0
    assert questions() == ["Hello"]


def test_a_body_that_is_no_batch_is_refused_with_the_cause(post):
    reply = post(b"{}")

    assert reply.status_code == 400
    assert "not a Tracer batch" in reply.json()["detail"]


def test_a_small_body_that_unpacks_past_the_limit_is_refused(post, monkeypatch):
    monkeypatch.setattr(limits, "BODY_BYTES_UNPACKED", limits.MIB)

    assert post(zstandard.compress(bytes(2 * limits.MIB))).status_code == 413


def test_the_sender_is_told_to_try_again_when_the_database_cannot_write(post, monkeypatch):
    def full(self):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr("tracer.store.revision.Revision.save", full)
    reply = post(talk("Hello")[0])

    assert reply.status_code == 503
    assert "Try again" in reply.json()["detail"]
    assert questions() == []
