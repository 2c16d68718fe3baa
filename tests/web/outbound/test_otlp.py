import json

import pytest
from django.utils import timezone
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from tests.store.stored import EMAIL, replay, store
from tests.support.waiting import until
from tracer.store import erasure, notes
from tracer.store.access import log
from tracer.store.signals import runs_changed
from tracer.web.outbound import forwarding
from tracer.web.outbound.models import Delivery


@pytest.fixture
def collector(sink, settings):
    settings.TRACER_OTLP_ENDPOINT = sink.url
    settings.TRACER_OTLP_HEADERS = ["Authorization=Bearer%20key=="]
    return sink


@pytest.fixture
def forwarded(collector, transactional_db):
    runs_changed.connect(forwarding.enqueue)
    yield collector
    runs_changed.disconnect(forwarding.enqueue)


def spans_in(request):
    return ExportTraceServiceRequest.FromString(request.body).resource_spans[0].scope_spans[0].spans


def attributes(span):
    return {
        each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes
    }


def drain():
    while forwarding.deliver_next():
        pass


def test_spans_are_nested_masked_and_named_by_the_conventions(collector, thread, api_as):
    assert api_as("developer").post(f"/api/v1/threads/{thread.id}/otlp").json()["count"] == 2

    request = collector.requests[0]
    assert (request.path, request.headers["Authorization"]) == ("/v1/traces", "Bearer key==")
    assert not any(EMAIL.encode() in each.body for each in collector.requests)
    root, *inner = spans_in(request)
    by_id = {span.span_id: span for span in (root, *inner)}
    assert (root.name, root.parent_span_id, len(by_id)) == (
        "invoke_agent support",
        b"",
        len(inner) + 1,
    )
    for span in inner:
        parent = by_id[span.parent_span_id]
        assert parent.start_time_unix_nano <= span.start_time_unix_nano
        assert span.end_time_unix_nano <= parent.end_time_unix_nano
    first = {span.name: span for span in reversed(inner)}
    assert by_id[first["chat large"].parent_span_id].name == "PIIMiddleware[email].wrap_model_call"
    chat, tool = attributes(first["chat large"]), attributes(first["execute_tool lookup"])
    assert (chat["gen_ai.usage.input_tokens"], chat["gen_ai.conversation.id"]) == (10, thread.id)
    assert json.loads(chat["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": "I am [REDACTED_EMAIL]"}]}
    ]
    assert json.loads(tool["gen_ai.tool.call.arguments"]) == {"query": "‹email 1›"}
    assert attributes(first["PIIMiddleware[email].before_model"])["tracer.changed"] is True


def test_a_failure_is_an_error_with_a_masked_message(forwarded):
    store("Hello", replies=[ConnectionError(f"No route to {EMAIL}")])

    drain()

    for span in spans_in(forwarded.requests[0]):
        assert span.status == Status(code=Status.STATUS_CODE_ERROR, message="No route to ‹email 1›")
        assert attributes(span)["error.type"].endswith("ConnectionError")


def test_a_run_is_forwarded_once_and_a_replay_never(forwarded):
    thread = store("Hello")
    drain()

    notes.add(thread.own_runs.get(), "Seen", "ana")
    replay(thread, "Hello")
    drain()

    assert len(forwarded.requests) == 1


def test_a_note_does_not_forward_a_run_from_before_the_collector_was_set(forwarded, monkeypatch):
    run = store("Hello").own_runs.get()
    Delivery.objects.all().delete()
    monkeypatch.setattr(forwarding, "_since", timezone.now())

    notes.add(run, "Seen", "ana")
    drain()

    assert forwarded.requests == []


def test_a_push_that_fails_halfway_is_in_the_log(collector, thread, api_as):
    collector.answer = lambda request: (503 if collector.requests else 200, b"")

    assert api_as("developer").post(f"/api/v1/threads/{thread.id}/otlp").status_code == 424

    assert [entry.subject for entry in log.entries("push")] == [thread.id]


def test_a_run_waits_while_the_collector_is_down_unless_it_is_erased(forwarded):
    kept, erased = store("One"), store("Two")
    forwarded.answer = lambda request: (503, b"")
    drain()
    erasure.erase([erased], "ana")

    forwarded.answer, forwarded.requests = lambda request: (200, b""), []
    Delivery.objects.exclude(due=None).update(due=timezone.now())
    drain()

    [request] = forwarded.requests
    assert spans_in(request)[0].trace_id.hex() == kept.own_runs.get().id


def test_a_run_that_the_collector_rejects_does_not_hold_up_the_rest(forwarded):
    store("One"), store("Two")
    forwarded.answer = lambda request: (400, b"")

    drain()

    assert len(forwarded.requests) == 2
    assert not Delivery.objects.exclude(due=None).exists()


def test_a_large_run_is_split_between_requests(collector, db, api_as):
    thread = store("word " * 400_000)

    api_as("developer").post(f"/api/v1/threads/{thread.id}/otlp")

    assert [len(spans_in(each)) for each in collector.requests] == [1, 1]


def test_without_a_collector_it_says_what_to_set(thread, api_as):
    reply = api_as("developer").post(f"/api/v1/threads/{thread.id}/otlp")

    assert reply.status_code == 409 and "TRACER_OTLP_ENDPOINT" in reply.json()["detail"]


def test_a_server_forwards_what_its_workers_run(sink, start_server):
    server = start_server("--no-reload", env={"TRACER_OTLP_ENDPOINT": f"{sink.url}/v1/traces/"})

    [run] = server.run("support", f"I am {EMAIL}")["runs"]

    [request] = until(lambda: sink.requests)
    assert (request.path, len(spans_in(request))) == ("/v1/traces", len(run["spans"]) + 1)
    assert EMAIL.encode() not in request.body
