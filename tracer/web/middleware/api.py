"""The Middleware page's figures in the API."""

from ninja import Field, Query, Router, Schema

from tracer import limits
from tracer.store.filters import Filters
from tracer.web.access.guards import Request, allow
from tracer.web.middleware import usage

router = Router(tags=["agents"], auth=allow("read"))

_TIME = "An ISO 8601 time, or an age such as `24h`."


class UsageQuery(Schema):
    agent: str = Field("", max_length=limits.SEARCH_LENGTH)
    since: str = Field(usage.DEFAULT_RANGE, max_length=limits.NAME_LENGTH, description=_TIME)
    until: str = Field("", max_length=limits.NAME_LENGTH, description=_TIME)


@router.get("/middleware", response=usage.Usage)
def middleware_usage(request: Request, query: Query[UsageQuery]) -> usage.Usage:
    """Calls, changes, own time, errors, jumps and findings of each hook, and the use of models."""
    return usage.measure(Filters.parse(query.dict()))
