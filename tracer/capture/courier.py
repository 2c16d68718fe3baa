"""Posts a batch to ingest, over one lasting connection."""

import http.client
from urllib.parse import urlsplit

import msgspec

from tracer import home
from tracer.recording import wire

_TIMEOUT_SECONDS = 30
_REFUSED_FOR_GOOD = (400, 413, 422)


class UnavailableError(Exception):
    """The batch may be taken later."""


class RefusedError(Exception):
    """The server will never take this batch."""


class Courier:
    def __init__(self, url: str | None, token: str | None) -> None:
        self._given = (url, token)
        self._connection: http.client.HTTPConnection | None = None

    def post(self, body: bytes) -> wire.Receipt:
        reused = self._connection is not None
        try:
            status, answer = self._request(body)
        except (OSError, http.client.HTTPException) as error:
            self._hang_up()
            if reused and not isinstance(error, TimeoutError):  # Servers close idle connections.
                return self.post(body)
            raise UnavailableError(f"{self._server.url} cannot be reached ({error})") from error
        if status == 200:
            try:
                return msgspec.json.decode(answer, type=wire.Receipt)
            except msgspec.DecodeError:
                answer = b"but not as a Tracer server does"
        self._hang_up()
        said = f"{self._server.url} answered {status} {answer[:200].decode(errors='replace')}"
        raise RefusedError(said) if status in _REFUSED_FOR_GOOD else UnavailableError(said)

    def _request(self, body: bytes) -> tuple[int, bytes]:
        connection = self._connection = self._connection or self._connect()
        headers = {
            "Authorization": f"Bearer {self._server.token}",
            "Content-Type": wire.CONTENT_TYPE,
        }
        connection.request("POST", self._path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()

    def _connect(self) -> http.client.HTTPConnection:
        """Look for the server anew: a local one may have started since, or on another port."""
        server = home.find_server(*self._given)
        if server is None:
            raise UnavailableError(f"no server has run on {home.data_folder()}")
        address = urlsplit(server.url)
        self._server, self._path = server, address.path + wire.INGEST_PATH
        secure = address.scheme == "https"
        kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        return kind(address.netloc, timeout=_TIMEOUT_SECONDS)

    def _hang_up(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
