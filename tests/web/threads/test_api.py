import datetime as dt
import threading

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    TracePolicy,
    before_model,
    omit_payload,
    wrap_model_call,
)

from tests.store.stored import EMAIL, deliver, pii, store
from tests.support.script import ask, calls, script
from tracer.capture.local import record
from tracer.store import runs, threads


@pytest.fixture
def api(api_as):
    client = api_as("developer")

    def call(path, body=None, method=None, status=200):
        send = getattr(client, method or ("get" if body is None else "post"))
        reply = send(
            f"/api/v1/{path}", body, **({"content_type": "application/json"} if body else {})
        )
        assert reply.status_code == status, reply.content
        assert EMAIL not in reply.content.decode()
        return reply.json() if reply.content else None

    return call


class Notes(AgentState):
    notes: object


def writes(value, **attributes):
    hook = {"before_model": lambda self, state, runtime: {"notes": value}, "state_schema": Notes}
    return type("Writer", (AgentMiddleware,), hook | attributes)()


def first_run(api, thread, query=""):
    return api(f"threads/{thread.id}{query}")["runs"][0]


def test_the_answer_is_whole_and_masked(api):
    answer = f"Write to {EMAIL}. " + "And so on. " * 200

    run = first_run(api, store("Hello", replies=[answer]))

    assert run["answer"] == answer.replace(EMAIL, "‹email 1›")


def test_a_redactor_that_found_nothing_changed_nothing(api):
    run = first_run(api, store("Hello", middleware=[pii()]))

    assert {span["changed"] for span in run["spans"]} == {False}


def test_an_ignored_jump_is_requested_but_not_taken_and_its_finding_points_at_it(api):
    @before_model
    def limit(state, runtime):
        return {"jump_to": "end"}

    run = first_run(api, store("Hello", middleware=[limit]))

    span, [finding] = run["spans"][0], run["findings"]
    assert span["jump"] == {"requested": "end", "taken": None}
    assert (finding["code"], finding["middleware"]) == ("jump_ignored", ["limit"])
    assert finding["spans"] == [span["id"]]
    assert api("findings")["counts"] == {"jump_ignored": 1}


def test_each_attempt_has_its_model_and_its_error(api):
    @wrap_model_call
    def again(request, handler):
        try:
            return handler(request)
        except ConnectionError:
            return handler(request)

    thread = store("Hi", middleware=[again], replies=[ConnectionError(f"No {EMAIL}"), "Done."])

    run = first_run(api, thread)
    hook, failed, answered = run["spans"]
    assert hook["model"] == {"received": "large", "passed": ["large", "large"]}
    assert (failed["status"], failed["error"]["message"]) == ("error", "No ‹email 1›")
    assert (answered["parent"], answered["attempt"]) == (hook["id"], 2)
    attempts = api(f"runs/{run['id']}/spans/{hook['number']}")["attempts"]
    assert [each["status"] for each in attempts] == ["error", "ok"]


def test_tokens_add_up_by_call_run_and_thread(api):
    stored = store("One", "Two", replies=[calls("lookup", {"query": "x"}), "Done."])

    thread = api(f"threads/{stored.id}")

    assert [run["usage"]["input_tokens"] for run in thread["runs"]] == [20, 10]
    assert thread["usage"] == {"input_tokens": 30, "output_tokens": 15, "cost": None}


def test_a_value_that_json_lacks_keeps_its_meaning(api):
    odd = {1: float("nan"), "big": 2**64 + 1, "day": dt.date(2030, 1, 2), "lock": threading.Lock()}

    with record() as taped:
        create_agent(script(), middleware=[writes(odd)]).invoke(ask("Hi\0\ud800"))

    run = first_run(api, deliver(taped.bodies), "?payloads=true")

    notes = run["spans"][0]["output"]["notes"]
    assert notes.pop("lock").keys() == {"$cut"}
    assert notes == {"1": "NaN", "big": 2**64 + 1, "day": "2030-01-02"}


def test_what_a_policy_dropped_is_absent_and_said_to_be(api):
    policy = TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload)
    thread = store("Hello", middleware=[writes("guilty", trace_policy=policy)])

    run = first_run(api, thread, "?payloads=true&changes=true")

    span = run["spans"][0]
    assert span["hidden"] == {"input": "omitted", "output": "omitted"}
    assert (span["input"], span["output"], span["changed"]) == (None, None, True)
    assert "guilty" not in str(run)


def test_a_span_names_who_last_changed_each_message_and_a_hook_has_its_source(api):
    thread = store(f"I am {EMAIL}", "Thanks", middleware=[pii()])
    run = api(f"threads/{thread.id}")["runs"][1]
    model = next(span for span in run["spans"] if span["kind"] == "model")

    first = api(f"runs/{run['id']}/spans/{model['number']}")["blame"]["messages"][0]

    assert first["message"]["content"] == "I am [REDACTED_EMAIL]"
    assert [(t["middleware"], t["run"]) for t in first["touches"]] == [("PIIMiddleware[email]", 1)]
    assert api(f"threads/{thread.id}/conversation")["items"][0] == first
    assert "def before_model" in api(f"runs/{run['id']}/spans/0")["code"]["source"]
    assert "no span 999" in api(f"runs/{run['id']}/spans/999", status=404)["detail"]


def test_a_queued_run_has_every_key_and_keeps_its_thread_busy(api):
    done = first_run(api, store("Hello"))
    thread = threads.create("support")
    runs.queue(thread, text=f"I am {EMAIL}")

    run = first_run(api, thread)

    assert run.keys() == done.keys()
    assert (run["status"], run["spans"], run["answer"]) == ("queued", [], "")
    assert api(f"threads/{thread.id}/progress")["busy"]
    assert not api(f"threads/{done['thread']}/progress")["busy"]


@pytest.mark.parametrize("kind", ["threads", "runs"])
def test_pages_follow_each_other_without_gaps(api, kind):
    stored = [store(f"Message {number}") for number in range(3)]

    first = api(f"{kind}?limit=2")
    second = api(f"{kind}?limit=2&after={first['next']}")

    listed = [each.get("thread", each["id"]) for each in first["items"] + second["items"]]
    assert listed == [thread.id for thread in reversed(stored)]
    assert second["next"] is None


def test_notes_and_tags_are_masked_and_searchable(api):
    path = f"runs/{first_run(api, store('Hello'))['id']}"

    note = api(f"{path}/notes", {"text": f"Ask {EMAIL} about zebras"}, status=201)
    api(f"{path}/tags", {"tags": [" urgent "]}, "put")

    assert api(f"{path}/notes")["items"] == [note] and note["author"].startswith("developer")
    assert [run["tags"] for run in api("runs?q=zebras&tag=urgent")["items"]] == [["urgent"]]
    api(f"{path}/notes/{note['id']}", method="delete", status=204)
    assert api("runs?q=zebras")["items"] == []


def test_a_misspelt_field_is_refused_and_not_ignored(api):
    body = {"agent": "support", "text": "Hello", "stakc": "safe"}

    assert "stakc" in api("threads", body, status=422)["fields"]


def test_payloads_that_repeat_past_the_limit_are_refused_but_a_run_can_be_read(api, monkeypatch):
    monkeypatch.setattr("tracer.limits.REPLY_BYTES", 25_000)
    thread = store("word " * 2_000, "Two", "Three")

    assert "one run" in api(f"threads/{thread.id}?payloads=true", status=413)["detail"]
    assert api(f"runs/{first_run(api, thread)['id']}?payloads=true")["spans"][0]["input"]
