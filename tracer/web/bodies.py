"""Refuses an oversized request body before Django reads it into memory."""

import json
from typing import Any

from tracer import limits
from tracer.errors import RefusalError, TooLargeError
from tracer.recording.wire import INGEST_PATH
from tracer.web.access.guards import Application
from tracer.web.access.identity import actor_in, header
from tracer.web.refusals import NotSignedInError

_LARGER = {
    INGEST_PATH: limits.BODY_BYTES,
    "/api/v1/import": limits.IMPORT_BYTES,
    "/import": limits.IMPORT_BYTES,
}


def bounded(inner: Application) -> Application:
    async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
        limit = _LARGER.get(scope["path"], limits.REQUEST_BYTES)
        allowed = limits.REQUEST_BYTES
        received = 0

        async def check(size: int) -> None:
            nonlocal allowed
            if size > limit:
                raise TooLargeError(f"The request is over {limit // limits.MIB} MiB.")
            # Views check permission only once the whole body is in memory.
            if size > allowed:
                if not await actor_in(scope):
                    raise NotSignedInError
                allowed = limit

        async def receive_within_limit() -> Any:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            await check(received)
            return message

        try:
            await check(int(header(scope, b"content-length") or 0))
            await inner(scope, receive_within_limit, send)
        except RefusalError as error:
            headers = [(b"content-type", b"application/json")]
            body = json.dumps({"detail": error.message, "fields": {}}).encode()
            await send({"type": "http.response.start", "status": error.status, "headers": headers})
            await send({"type": "http.response.body", "body": body})

    return application
