import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

from tests.store.stored import EMAIL, pii, store
from tests.support.script import calls


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        status, reply = self.server.answer(request)
        self.server.requests.append(request)
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def sink():
    """A loopback server that keeps its `requests`. Set `answer` to change what it says."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.answer = [], lambda request: (200, b"")
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def thread(db):
    """Two runs. In the first, a hook redacts an email that the model then passes to a tool."""
    replies = [calls("lookup", {"query": EMAIL}), "Found it.", "You are welcome."]
    return store(f"I am {EMAIL}", "Thanks", middleware=[pii()], replies=replies)
