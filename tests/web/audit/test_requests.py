import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.store.stored import EMAIL, deliver, pii, place_of, split, store, talk
from tests.support.script import calls
from tracer import limits
from tracer.recording.events import SpanEnd
from tracer.store.access import log, tokens
from tracer.store.audit.models import Item
from tracer.store.models import Thread

pytestmark = pytest.mark.django_db
JSON = "application/json"


@pytest.fixture
def thread():
    replies = [calls("lookup", {"query": EMAIL}), "Done."]
    return store(f"<b>I</b> am {EMAIL}, 13800138000", middleware=[pii()], replies=replies)


def test_the_api_has_one_row_for_each_distinct_value(thread, api_as):
    values = api_as("developer").get(f"/api/v1/threads/{thread.id}/audit").json()["values"]
    assert [
        [each[key] for key in ("mask", "type", "middleware", "reached")] for each in values
    ] == [
        ["‹email 1›", "email", "PIIMiddleware[email]", ["model", "tool"]],
        ["‹phone 1›", "phone", None, ["model"]],
    ]
    assert values[0]["fix"] == "Redact the tool arguments as well."


def test_the_api_reviews_reveals_and_shows_a_path(thread, api_as):
    api, base = api_as("auditor"), f"/api/v1/threads/{thread.id}"
    [item] = api.get("/api/v1/audit?kind=leak").json()["items"]
    review = {"items": [item["id"]], "state": "flagged", "comment": "Bad"}
    assert api.post("/api/v1/audit/reviews", review, JSON).json() == {"reviewed": 1}
    detail = api.get(f"{base}/audit/{item['key']}").json()
    assert [stop["event"] for stop in detail["path"]][:3] == ["appeared", "redacted", "tool"]
    assert detail["reviews"][0]["comment"] == "Bad"
    revealed = api.post(f"{base}/reveal", {"mask": item["mask"], "reason": "Ticket 4"}, JSON)
    assert revealed.json() == {"value": EMAIL}
    assert "no-store" in revealed["Cache-Control"]


def test_the_api_erases_every_thread_that_holds_a_value(thread, api_as):
    api, other = api_as("admin"), store("Nothing here")
    body = {"value": " 138 0013 8000 "}
    found = {"threads": [thread.id], "stacks": []}
    assert api.post("/api/v1/audit/holders", body, JSON).json() == found
    assert api.post("/api/v1/audit/erasures", body, JSON).json() == found
    assert list(Thread.objects.all()) == [other]


def test_the_page_keeps_an_erased_value_out_of_the_log(client_as):
    client, thread = client_as("admin"), store("I am Ada Quillon")

    found = client.post("/audit/erase", {"value": "ada quillon"})
    client.post("/audit/erase/confirm", {"threads": thread.id, "reason": "Ada  Quillon asked"})

    assert "quillon" not in found.text.lower()
    assert log.entries("erase")[0].reason == "‹the erased value› asked"


def test_a_users_markup_stays_text(thread, client_as):
    page = client_as("auditor").get(f"/audit?thread={thread.id}").text
    assert "&lt;b&gt;I&lt;/b&gt; am" in page


def test_a_developer_is_offered_no_review_reveal_or_erasure(thread, client_as):
    pages = [
        client_as(role).get(f"/audit?thread={thread.id}").text for role in ("developer", "admin")
    ]
    for action in ("/audit/review", "/audit/reveal", "/audit/erase"):
        assert [action in page for page in pages] == [False, True]


def test_a_live_runs_audit_shows_its_values_but_none_of_its_text(client_as):
    [body] = talk(f"I am Zelda, {EMAIL}", middleware=[pii()])
    start, _ = split(body, place_of(body, lambda event: type(event) is SpanEnd))
    page = client_as("admin").get(f"/audit?thread={deliver([start]).id}").text
    assert "‹email 1›" in page
    assert "Zelda" not in page
    assert "once its run is over" in page


@pytest.mark.parametrize(
    "query", ["kind=nope", "since=yesterday", "until=0", "offset=-1", "limit=100000"]
)
def test_a_bad_filter_is_refused_by_name(client_as, query):
    reply = client_as("auditor").get(f"/audit?{query}")
    assert reply.status_code == 422
    assert query.partition("=")[0] in reply.text


def test_a_review_of_an_entry_that_is_no_number_is_refused(client_as):
    reply = client_as("auditor").post("/audit/review", {"item": "x", "state": "accepted"})
    assert reply.status_code == 422


def test_a_token_with_the_longest_name_reviews_and_removes_its_own_note(thread, client):
    def send(role, method, path, body):
        secret = tokens.create("n" * limits.NAME_LENGTH, role, by="test")[1]
        return method(f"/api/v1/{path}", body, JSON, headers={"Authorization": f"Bearer {secret}"})

    review = {"items": [Item.objects.first().pk], "state": "flagged"}
    assert send("auditor", client.post, "audit/reviews", review).status_code == 200
    notes = f"runs/{thread.own_runs.get().id}/notes"
    note = send("developer", client.post, notes, {"text": "Odd"}).json()
    assert send("developer", client.delete, f"{notes}/{note['id']}", "").status_code == 204


def test_a_review_returns_only_to_the_audit(thread, client_as):
    form = {"item": Item.objects.first().pk, "state": "accepted", "back": "//elsewhere.example"}
    assert client_as("auditor").post("/audit/review", form).url == "/audit"


def test_the_queue_takes_the_same_number_of_queries_however_long_it_is(thread, client_as):
    client, counts = client_as("auditor"), []
    for _ in range(2):
        with CaptureQueriesContext(connection) as queries:
            page = client.get("/audit").text
        counts.append(len(queries))
        store(" ".join(f"u{n}@corp.example" for n in range(60)))
    assert counts[0] == counts[1]
    assert "1–50 of 62" in page
