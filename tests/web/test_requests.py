import json
import socket

import pytest
from django.db import OperationalError

from tracer import limits
from tracer.store.access import log


def post_token(client, body):
    return client.post("/api/v1/tokens", body, "application/json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_as_editors_save_it(api_as, encoding):
    body = '{\r\n"name": "夜间", "role": "ingest"}\r\n'.encode(encoding)
    assert post_token(api_as("admin"), body).json()["name"] == "夜间"


@pytest.mark.parametrize(
    ("body", "status", "detail"),
    [
        ('{"name": ', 400, "The body is not valid JSON: Expecting value: line 1 column 10"),
        ('{"a":' + "[" * 65 + "]" * 65 + "}", 400, "The JSON is nested more than 64 levels deep."),
        ("[" * 100_000, 400, "The JSON is nested more than 64 levels deep."),
        ("[null]", 400, "The body must be a JSON object."),
        ('{"role": "ingest"}', 422, "name: Field required."),
    ],
    ids=["cut short", "deep", "very deep", "a list", "incomplete"],
)
def test_a_bad_body_is_refused_with_its_cause(api_as, body, status, detail):
    reply = post_token(api_as("admin"), body)
    assert reply.status_code == status
    assert reply.json()["detail"].startswith(detail)


def test_a_refusal_names_each_wrong_field_and_does_not_repeat_its_value(api_as):
    reply = post_token(api_as("admin"), {"name": "", "role": "ada@corp.example"})
    assert list(reply.json()["fields"]) == ["name", "role"]
    assert "corp.example" not in reply.text


def test_a_missing_address_is_json_in_the_api_and_a_page_elsewhere(client_as):
    client = client_as("developer")
    assert client.get("/api/v1/nothing").json()["detail"] == "There is nothing at this address."
    for path in ("/nothing", "/runs/a%00b"):
        page = client.get(path)
        assert (page.status_code, page["Content-Type"]) == (404, "text/html; charset=utf-8")


@pytest.mark.parametrize("path", ["/log", "/api/v1/log"])
@pytest.mark.parametrize(("error", "status"), [(OperationalError, 503), (KeyError, 500)])
def test_a_fault_is_answered_without_its_text(client_as, monkeypatch, path, error, status):
    def fail(*_):
        raise error("private words")

    monkeypatch.setattr(log, "entries", fail)
    client = client_as("auditor")
    client.raise_request_exception = False
    reply = client.get(path)
    assert reply.status_code == status
    assert "private words" not in reply.text


def test_pages_allow_no_outside_code_and_no_caching(client, db):
    reply = client.get("/sign-in")
    assert reply["Content-Security-Policy"].startswith("default-src 'self';")
    assert reply["Cache-Control"].count("no-store") == 1


def test_a_host_name_that_is_not_the_servers_is_refused(server):
    reply = server.api.get("me", headers={"Host": "elsewhere.example"})
    assert reply.status_code == 400
    assert "TRACER_PUBLIC_URL" in reply.json()["detail"]


def announce(server, path, size, token):
    """Send only the head of a request, and return the answer's status and detail."""
    head = (
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
        f"Authorization: Bearer {token}\r\nContent-Length: {size}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(head.encode())
        answer = connection.makefile().read()
    return int(answer.split()[1]), json.loads(answer[answer.index("{") : answer.rindex("}") + 1])[
        "detail"
    ]


@pytest.mark.parametrize(
    ("path", "limit"),
    [
        ("/api/v1/threads", limits.REQUEST_BYTES),
        ("/api/v1/ingest", limits.BODY_BYTES),
        ("/api/v1/import", limits.IMPORT_BYTES),
    ],
)
def test_a_body_over_its_limit_is_refused_before_it_is_sent(server, path, limit):
    detail = f"The request is over {limit // limits.MIB} MiB."
    assert announce(server, path, limit + 1, server.token) == (413, detail)


def test_a_large_body_is_not_read_from_someone_who_is_not_signed_in(server):
    assert announce(server, "/api/v1/import", limits.IMPORT_BYTES, "wrong")[0] == 401


def test_a_body_of_unstated_length_is_cut_off_at_the_limit(server):
    chunks = (b" " * limits.MIB for _ in range(limits.REQUEST_BYTES // limits.MIB + 1))
    assert server.api.post("threads", content=chunks).status_code == 413
