import pytest
from django.test import Client
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tracer import limits
from tracer.store.access import people
from tracer.web.access import guards, rate

NEW_TOKEN = {"name": "ci", "role": "ingest"}


def test_a_session_needs_its_csrf_token_to_change_anything(db):
    browser = Client(enforce_csrf_checks=True)
    browser.get(people.sign_in_link(people.owner(), by="owner"))
    browser.get("/people")
    assert browser.post("/tokens/new", NEW_TOKEN).status_code == 403
    assert browser.post("/api/v1/tokens", NEW_TOKEN, "application/json").status_code == 403
    headers = {"X-CSRFToken": browser.cookies["tracer_csrf"].value}
    reply = browser.post("/api/v1/tokens", NEW_TOKEN, "application/json", headers=headers)
    assert reply.status_code == 201


def test_a_wrong_token_does_not_fall_back_on_the_session(client_as):
    headers = {"Authorization": "Bearer wrong"}
    assert client_as("admin").get("/api/v1/me", headers=headers).status_code == 401
    assert client_as("admin").post("/tokens/new", NEW_TOKEN, headers=headers).status_code == 401


def test_a_proxys_own_authorization_leaves_the_session_alone(client_as):
    reply = client_as("auditor").get("/api/v1/me", headers={"Authorization": "Basic YTpi"})
    assert reply.json()["permissions"] == ["read", "review", "reveal"]


def test_a_refusal_names_the_roles_that_would_do(api_as):
    assert api_as("developer").get("/api/v1/log").json()["detail"] == (
        "The developer role may not review the audit. That takes the admin or auditor role."
    )


def test_one_caller_over_the_rate_limit_does_not_stop_another(api_as, monkeypatch):
    monkeypatch.setattr(limits, "REQUESTS_PER_MINUTE", 3)
    monkeypatch.setattr(guards, "_rate", rate.RateLimit(clock=lambda: now))
    now, busy = 0, api_as("developer")
    assert [busy.get("/api/v1/me").status_code for _ in range(4)] == [200, 200, 200, 429]
    assert api_as("auditor").get("/api/v1/me").status_code == 200
    now = 60
    assert busy.get("/api/v1/me").status_code == 200


def opens(server, origin=None, **headers):
    address = server.url.replace("http", "ws") + "/live/all"
    try:
        with connect(address, origin=origin, additional_headers=headers, proxy=None):
            return True
    except InvalidStatus:
        return False


@pytest.mark.parametrize(
    ("role", "admitted"), [("auditor", True), ("developer", True), ("ingest", False)]
)
def test_a_socket_needs_permission_to_read(server, role, admitted):
    assert opens(server, Authorization=f"Bearer {server.token_for(role)}") is admitted


def test_a_socket_opens_only_for_a_session_on_tracers_own_pages(server):
    session = server.http.get(server.sign_in_link("auditor")).cookies["tracer_session"]
    server.http.cookies.clear()
    cookie = f"tracer_session={session}"
    assert opens(server, server.url, Cookie=cookie)
    assert not opens(server, server.url)
    next_port = f"http://127.0.0.1:{server.port + 1}"
    for origin in ("http://elsewhere.example", next_port, "null", "http://["):
        assert not opens(server, origin, Cookie=cookie)
