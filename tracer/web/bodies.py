"""Refuses an oversized request body before Django reads it into memory."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from tracer import limits
from tracer.errors import TooLargeError
from tracer.recording.wire import INGEST_PATH

Application = Callable[..., Awaitable[None]]

_LARGER = {
    INGEST_PATH: limits.BODY_BYTES,
    "/api/v1/threads/import": limits.IMPORT_BYTES,
    "/import": limits.IMPORT_BYTES,
}


def bounded(inner: Application) -> Application:
    async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
        limit = _LARGER.get(scope["path"], limits.REQUEST_BYTES)
        received = 0

        def check(size: int) -> None:
            if size > limit:
                raise TooLargeError(f"The request is over {limit // limits.MIB} MiB.")

        async def receive_within_limit() -> Any:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        try:
            check(int(dict(scope["headers"]).get(b"content-length", 0)))
            await inner(scope, receive_within_limit, send)
        except TooLargeError as error:
            headers = [(b"content-type", b"application/json")]
            body = json.dumps({"detail": error.message, "fields": {}}).encode()
            await send({"type": "http.response.start", "status": error.status, "headers": headers})
            await send({"type": "http.response.body", "body": body})

    return application
