"""A loopback server that takes batches as ingest does, and can be down or slow."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.capture.stacks import parts
from tracer.recording import events, wire


class IngestServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.status = 200
        self.forget = []
        self.watched = True
        self.bodies = []
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def whole_runs(self):
        """The ids of the runs whose every event has arrived."""
        arrived, last = set(), {}
        for part in parts(self.bodies):
            for seq, event in enumerate(wire.read_events(part.events), part.seq):
                arrived.add((part.run, seq))
                if isinstance(event, events.RunEnd):
                    last[part.run] = seq
        return [run for run, end in last.items() if {(run, n) for n in range(end)} <= arrived]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server = self.server
        if not server.answering.is_set():
            server.answering.wait()
            return
        if server.status == 200:
            server.bodies.append(body)
        self.send_response(server.status)
        self.end_headers()
        self.wfile.write(json.dumps({"forget": server.forget, "watched": server.watched}).encode())

    def log_message(self, *args):
        pass
