"""Calls the API. It uses only the standard library, so that a command starts quickly."""

import http.client
import json
from contextlib import closing
from enum import IntEnum
from typing import IO, Any
from urllib.parse import quote, urlencode, urlsplit

import click

from tracer import home
from tracer.cli.printing.terminal import paragraph, print_json

_TIMEOUT_SECONDS = 300


class Exit(IntEnum):
    NOT_PASSED = 1
    REFUSED = 2
    UNAVAILABLE = 3
    DENIED = 4
    INTERRUPTED = 130


class CommandError(click.ClickException):
    def __init__(self, message: str, code: Exit, body: Any = None) -> None:
        super().__init__(paragraph(message))
        self.exit_code = code  # type: ignore[misc]
        context = click.get_current_context()
        self._json = body if context.meta.get("json") else None

    def show(self, file: IO[Any] | None = None) -> None:
        if self._json is not None:
            print_json(self._json)
        super().show(file)


class Client:
    def __init__(self) -> None:
        server = home.find_server()
        if server is None:
            raise CommandError(
                f"No server has run on {home.data_folder()}. "
                "Start one with `tracer serve`, or set TRACER_URL and TRACER_TOKEN.",
                Exit.UNAVAILABLE,
            )
        self.server = server

    def get(self, *path: str, **query: Any) -> Any:
        return self.call("GET", path, query=query)

    def post(self, *path: str, **body: Any) -> Any:
        given = {name: value for name, value in body.items() if value is not None}
        return self.call("POST", path, json.dumps(given).encode())

    def delete(self, *path: str) -> Any:
        return self.call("DELETE", path)

    def call(
        self,
        method: str,
        path: tuple[str, ...],
        body: bytes | None = None,
        query: dict[str, Any] | None = None,
    ) -> Any:
        return json.loads(self.fetch(method, path, body, query) or "null")

    def fetch(
        self,
        method: str,
        path: tuple[str, ...],
        body: bytes | None = None,
        query: dict[str, Any] | None = None,
    ) -> bytes:
        """The body of a successful reply. Each part of `path` stays one segment of the address."""
        if not all(part.strip() for part in path):
            raise CommandError("An id or name is empty.", Exit.REFUSED)
        target = "/".join(quote(part.strip(), safe="", errors="replace") for part in path)
        given = {name: value for name, value in (query or {}).items() if value not in (None, "")}
        target += f"?{urlencode(given, errors='replace')}" if given else ""
        status, kind, reply = self._exchange(method, f"/api/v1/{target}", body)
        if status < 300 and (kind == "application/json" or not reply):
            return reply
        refusal = json.loads(reply) if kind == "application/json" else None
        if not isinstance(refusal, dict) or not isinstance(refusal.get("detail"), str):
            message = f"{self.server.url} answered {status}, and not as Tracer does."
            raise CommandError(f"{message} Check TRACER_URL.", Exit.UNAVAILABLE)
        raise CommandError(refusal["detail"], _exit_for(status), refusal)

    def _exchange(self, method: str, target: str, body: bytes | None) -> tuple[int, str, bytes]:
        url, token = self.server
        if not (token.isascii() and token.isprintable()):
            raise CommandError("TRACER_TOKEN has characters that no token has.", Exit.DENIED)
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        try:
            address = urlsplit(url)
            secure = address.scheme == "https"
            kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
            with closing(kind(address.netloc, timeout=_TIMEOUT_SECONDS)) as connection:
                connection.request(method, address.path + target, body, headers)
                response = connection.getresponse()
                return response.status, response.headers.get_content_type(), response.read()
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = getattr(error, "strerror", None) or error
            message = f"Cannot reach Tracer at {url}: {cause}. Is `tracer serve` running?"
            raise CommandError(message, Exit.UNAVAILABLE) from None


def _exit_for(status: int) -> Exit:
    if status in (401, 403):
        return Exit.DENIED
    return Exit.UNAVAILABLE if status == 429 or status >= 500 else Exit.REFUSED
