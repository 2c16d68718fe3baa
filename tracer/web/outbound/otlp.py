"""Posts traces to the collector at TRACER_OTLP_ENDPOINT, as OTLP/HTTP protobuf."""

from collections.abc import Iterable, Iterator
from functools import cache
from urllib.parse import unquote

import httpx
from django.conf import settings
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from tracer.errors import ConflictError
from tracer.web.outbound import genai
from tracer.web.outbound.traces import DestinationError, Node

_PATH = "/v1/traces"
_REQUEST_BYTES = 3_000_000
"""Collectors commonly refuse over 4 MiB."""


class RejectedError(DestinationError):
    """The collector will never take these spans."""


def address() -> str:
    if not settings.TRACER_OTLP_ENDPOINT:
        raise ConflictError("No collector is configured. Set TRACER_OTLP_ENDPOINT on the server.")
    return str(settings.TRACER_OTLP_ENDPOINT).removesuffix(_PATH) + _PATH


def send(nodes: list[Node]) -> None:
    url = address()
    pairs = (header.partition("=") for header in settings.TRACER_OTLP_HEADERS)
    headers = {name.strip(): unquote(value.strip()) for name, _, value in pairs}
    headers["Content-Type"] = "application/x-protobuf"
    for spans in _batches(map(genai.span, nodes)):
        body = genai.request(nodes[0].name, spans)
        try:
            status = _client().post(url, content=body, headers=headers).status_code
        except httpx.HTTPError as error:
            # Not the error's text, which may quote a header or a password in the address.
            raise DestinationError(
                f"The collector is out of reach ({type(error).__name__})."
            ) from None
        if status >= 300:
            kind = RejectedError if status in (400, 413, 422) else DestinationError
            raise kind(f"The collector answered {status}.")


@cache
def _client() -> httpx.Client:
    return httpx.Client(timeout=15)


def _batches(spans: Iterable[Span]) -> Iterator[list[Span]]:
    batch: list[Span] = []
    size = 0
    for span in spans:
        if batch and size + span.ByteSize() > _REQUEST_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(span)
        size += span.ByteSize()
    if batch:
        yield batch
