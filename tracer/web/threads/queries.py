"""The query parameters that the lists and readers share."""

from dataclasses import fields

from ninja import Field, Schema

from tracer import limits
from tracer.store.filters import Filters
from tracer.web.threads.spans import Depth

_TYPES = {str: "string", bool: "boolean"}

FILTERS = {
    "parameters": [
        {"in": "query", "name": each.name, "schema": {"type": _TYPES.get(each.type, "number")}}  # type: ignore[arg-type]
        for each in fields(Filters)
    ]
}
"""Describes in OpenAPI what `Filters.parse` reads, as it does for the run list's page."""


class Paging(Schema):
    limit: int = Field(50, ge=1, le=limits.PAGE_SIZE)
    after: str = Field("", description="The `next` of the page before.")


class Include(Schema):
    payloads: bool = Field(False, description="Add each span's masked `input` and `output`.")
    changes: bool = Field(False, description="Add each span's `changes`, with word diffs.")

    @property
    def depth(self) -> Depth:
        return Depth(self.payloads, self.changes)
