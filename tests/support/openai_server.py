"""A loopback server that speaks OpenAI's chat completions, for tests with the real ChatOpenAI.

    with OpenAIServer(calls("lookup", {"query": "x"}), Fails(429), "Done.") as server:
        agent = create_agent(server.model(), [lookup])
        ...
        assert len(server.requests) == 3

Each reply is text, a `Reply`, a `Fails`, or a function of the request's body that returns one of
these. The last reply repeats.
"""

import itertools
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
_ids = itertools.count(1)


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    """Pairs of a tool's name and its arguments."""
    chunks: list | None = None
    """The pieces in which the text is streamed; by default, its words."""


@dataclass
class Fails:
    status: int = 500
    message: str = "The model is unavailable."


def calls(name, *arguments):
    """A reply that calls one tool, once for each dictionary of arguments."""
    return Reply(calls=[(name, each) for each in arguments])


def streams(*chunks):
    return Reply("".join(chunks), chunks=list(chunks))


class OpenAIServer:
    def __init__(self, *replies):
        self.requests = []
        """The body of each request so far."""
        self._lock = threading.Lock()
        self.script(*replies)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.answer = self._answer
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()

    def script(self, *replies):
        """Answer the next requests with these replies."""
        self._replies = list(replies or ["Done."])

    def model(self, name="gpt-4o-mini", **options):
        from langchain_openai import ChatOpenAI

        defaults = {"api_key": "test-key", "max_retries": 0, "stream_usage": True}
        return ChatOpenAI(model=name, base_url=self.url, **defaults | options)

    def environment(self, name="gpt-4o-mini"):
        """The variables that point the example agents at this server."""
        return {"TRACER_MODEL": name, "OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "test-key"}

    def _answer(self, body):
        with self._lock:
            self.requests.append(body)
            reply = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        if callable(reply):
            reply = reply(body)
        return Reply(reply) if isinstance(reply, str) else reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.answer(body)
        if isinstance(reply, Fails):
            self._send(reply.status, json.dumps({"error": {"message": reply.message}}))
        elif body.get("stream"):
            events = [*map(json.dumps, _chunks(reply, body)), "[DONE]"]
            self._send(200, "".join(f"data: {each}\n\n" for each in events), "text/event-stream")
        else:
            self._send(200, json.dumps(_completion(reply, body)))

    def _send(self, status, text, content_type="application/json"):
        data = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


def _envelope(kind, body):
    return {"id": f"chatcmpl-{next(_ids)}", "object": kind, "created": 1, "model": body["model"]}


def _tool_calls(reply):
    return [
        {
            "index": index,
            "id": f"call_{next(_ids)}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for index, (name, arguments) in enumerate(reply.calls)
    ]


def _finish_reason(reply):
    return "tool_calls" if reply.calls else "stop"


def _completion(reply, body):
    message = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        message["tool_calls"] = _tool_calls(reply)
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(reply)}
    return _envelope("chat.completion", body) | {"choices": [choice], "usage": USAGE}


def _chunks(reply, body):
    envelope = _envelope("chat.completion.chunk", body)
    pieces = reply.chunks or re.findall(r"\s*\S+|\s+", reply.text)
    deltas = [{"role": "assistant", "content": ""}, *({"content": piece} for piece in pieces)]
    deltas += [{"tool_calls": [call]} for call in _tool_calls(reply)]
    for delta in deltas:
        yield envelope | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    last = {"index": 0, "delta": {}, "finish_reason": _finish_reason(reply)}
    yield envelope | {"choices": [last]}
    if body.get("stream_options", {}).get("include_usage"):
        yield envelope | {"choices": [], "usage": USAGE}
