import json
from uuid import uuid4

from websockets.sync.client import connect

from tests.support.waiting import PATIENCE_SECONDS


def test_a_socket_is_greeted_then_woken_for_its_own_thread_only(server):
    mine, other, run = (uuid4().hex for _ in range(3))
    address = f"{server.url.replace('http', 'ws')}/live/{mine}"
    headers = {"Authorization": f"Bearer {server.token}"}
    with connect(address, additional_headers=headers, proxy=None, open_timeout=None) as socket:
        assert json.loads(socket.recv(PATIENCE_SECONDS)) == {"thread": None, "run": None}
        socket.send(b"Ignored")
        for thread in (other, mine):
            assert server.api.post("wake", json={"thread": thread, "run": run}).status_code == 204
        assert json.loads(socket.recv(PATIENCE_SECONDS)) == {"thread": mine, "run": run}


def test_a_wake_up_must_name_ids(api_as):
    body = {"thread": "all", "run": "a" * 32}
    response = api_as("ingest").post("/api/v1/wake", body, content_type="application/json")
    assert response.status_code == 422
    assert list(response.json()["fields"]) == ["thread"]
