"""The real client against a loopback server, which answers in the shapes that it reads."""

import email
import json
import uuid
from datetime import UTC, datetime, timedelta

import langsmith
import pytest

from tests.store.stored import EMAIL, store
from tracer.runner.bulk import sets
from tracer.store import door
from tracer.store.access import log
from tracer.web.outbound import langsmith_runs, traces

DATASET, PROJECT, TENANT = (str(uuid.uuid4()) for _ in range(3))
CREATED = "2030-01-01T00:00:00"


class LangSmith:
    def __init__(self):
        self.traces, self.datasets, self.examples = [], [], {}

    def __call__(self, request):
        assert request.headers["x-api-key"] == "test-key"
        assert EMAIL.encode() not in request.body
        return 200, json.dumps(
            self.reply(request.method, request.path.split("?")[0], request)
        ).encode()

    def reply(self, method, path, request):
        match method, path.strip("/").split("/"):
            case "GET", ["info"]:
                flags = {"dataset_examples_multipart_enabled": True}
                return {"version": "0.16.0", "instance_flags": flags}
            case "POST", ["runs", "batch"]:
                self.traces.append(json.loads(request.body)["post"])
            case "GET", ["sessions"]:
                project = {"id": PROJECT, "tenant_id": TENANT, "reference_dataset_id": None}
                return [project | {"name": "mine", "start_time": CREATED}]
            case "GET", ["datasets"]:
                return self.datasets
            case "POST", ["datasets"]:
                self.datasets = [json.loads(request.body) | {"id": DATASET, "created_at": CREATED}]
                return self.datasets[0]
            case "GET", ["examples"]:
                common = {"dataset_id": DATASET, "created_at": CREATED}
                return [common | {"id": id_} for id_ in self.examples]
            case "POST", [*_, "examples"]:
                head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
                for part in email.message_from_bytes(head + request.body).get_payload():
                    id_, _, field = part.get_param("name", header="content-disposition").partition(
                        "."
                    )
                    self.examples.setdefault(id_, {})[field] = json.loads(
                        part.get_payload(decode=True)
                    )
        return {}


@pytest.fixture
def remote(sink, monkeypatch):
    monkeypatch.setenv("LANGSMITH_ENDPOINT", sink.url)
    monkeypatch.setenv("LANGSMITH_API_KEY", "test-key")
    langsmith.utils.get_env_var.cache_clear()
    sink.answer = LangSmith()
    yield sink.answer
    langsmith.utils.get_env_var.cache_clear()


@pytest.fixture
def post(api_as):
    client = api_as("developer")
    return lambda path: client.post(f"/api/v1/{path}")


def test_a_thread_becomes_one_nested_and_masked_trace_a_run(remote, thread, post):
    assert post(f"threads/{thread.id}/langsmith?project=audit").json()["count"] == 2

    root, *inner = remote.traces[0]
    by_id = {run["id"]: langsmith.schemas.Run(**run) for run in remote.traces[0]}
    assert (root["name"], root["session_name"], root["trace_id"]) == (
        "support",
        "audit",
        root["id"],
    )
    assert root["inputs"] == {"messages": [{"role": "user", "content": "I am ‹email 1›"}]}
    assert [each["content"] for each in root["outputs"]["messages"]] == ["Found it."]
    for run in inner:
        outer, _, own = run["dotted_order"].rpartition(".")
        assert outer == by_id[run["parent_run_id"]].dotted_order
        assert own == f"{by_id[run['id']].start_time:%Y%m%dT%H%M%S%fZ}{run['id']}"
    calls = [run for run in inner if run["run_type"] != "chain"]
    assert [run["run_type"] for run in calls] == ["llm", "tool", "llm"]
    assert calls[0]["outputs"]["usage_metadata"]["total_tokens"] == 15
    assert calls[1]["inputs"] == {"query": "‹email 1›"}
    assert {t[0]["extra"]["metadata"]["thread_id"] for t in remote.traces} == {thread.id}
    assert [entry.subject for entry in log.entries("push", 2**53, 10)] == [thread.id]


def test_a_second_push_repeats_the_ids_unless_the_project_is_another(remote, db, post):
    thread = store("Hello")

    for project in ("one", "one", "two"):
        post(f"threads/{thread.id}/langsmith?project={project}")

    first, again, other = ({run["id"] for run in trace} for trace in remote.traces)
    assert first == again and not first & other


def test_a_run_older_than_langsmith_takes_is_moved_to_now_and_keeps_its_real_time(thread):
    nodes = traces.trace(door.open_thread(thread), 0)
    nodes[0].recording.start.epoch -= 7 * 24 * 3600 * 10**6

    root = next(langsmith_runs.runs(nodes, "tracer"))

    assert datetime.now(UTC) - root["start_time"] < timedelta(hours=24)
    real = datetime.fromisoformat(root["extra"]["metadata"]["tracer_started"])
    assert root["start_time"] - real > timedelta(days=6)


def test_a_set_becomes_a_dataset_with_each_thread_once(remote, thread, post):
    sets.save("golden", [thread], "ana")
    assert post("sets/golden/langsmith").json()["count"] == 1

    sets.save("golden", [store("Hello")], "ana")
    assert post("sets/golden/langsmith").json()["count"] == 1

    assert [dataset["name"] for dataset in remote.datasets] == ["golden"]
    first, _ = remote.examples.values()
    roles = [message["role"] for message in first["inputs"]["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant", "user"]
    assert "You are welcome." in json.dumps(first)


def test_a_refusal_by_langsmith_is_reported_and_stops_the_push(remote, sink, thread, post):
    sink.answer = lambda request: (401, b"{}")

    reply = post(f"threads/{thread.id}/langsmith")

    assert reply.status_code == 424 and "AuthError" in reply.json()["detail"]
    assert len([each for each in sink.requests if each.method == "POST"]) == 1


def test_without_a_key_it_says_what_to_set(thread, post):
    reply = post(f"threads/{thread.id}/langsmith")

    assert reply.status_code == 409 and "LANGSMITH_API_KEY" in reply.json()["detail"]


def test_a_run_that_langsmith_traced_too_links_to_its_trace(remote, db, client_as):
    tracing = langsmith.Client(auto_batch_tracing=False)
    with langsmith.tracing_context(enabled=True, project_name="mine", client=tracing):
        thread = store("Hello")
    trace = door.open_thread(thread).recordings[0].start.langsmith[2]

    reply = client_as("developer").get(f"/runs/{thread.own_runs.get().id}/langsmith")

    assert reply.url.endswith(f"/o/{TENANT}/projects/p/{PROJECT}/r/{trace}")
