import json
from uuid import uuid4

from asgiref.sync import async_to_sync, sync_to_async
from asgiref.testing import ApplicationCommunicator
from channels.routing import URLRouter
from websockets.sync.client import connect

from tests.support.waiting import PATIENCE_SECONDS
from tracer.store.access.models import Person
from tracer.web.access.guards import socket_guard
from tracer.web.live import routing, sockets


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


def test_a_quiet_socket_is_woken_until_its_persons_access_ends(
    transactional_db, client_as, monkeypatch
):
    monkeypatch.setattr(sockets, "RECHECK_SECONDS", 0.05)
    cookie = f"tracer_session={client_as('developer').session.session_key}".encode()
    scope = {"type": "websocket", "path": "/live/all", "headers": [(b"cookie", cookie)]}

    @async_to_sync
    async def listen():
        socket = ApplicationCommunicator(
            socket_guard(URLRouter(routing.websocket_urlpatterns)), scope
        )
        await socket.send_input({"type": "websocket.connect"})
        first = [(await socket.receive_output(PATIENCE_SECONDS))["type"] for _ in range(3)]
        await sync_to_async(Person.objects.all().delete)()
        while (last := await socket.receive_output(PATIENCE_SECONDS))["type"] == "websocket.send":
            pass
        await socket.send_input({"type": "websocket.disconnect", "code": last["code"]})
        await socket.wait(PATIENCE_SECONDS)
        return first, last["code"]

    assert listen() == (["websocket.accept", "websocket.send", "websocket.send"], 4403)
