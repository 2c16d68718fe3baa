"""Guards for pages (`needs`), API operations (`allow`) and sockets (`socket_guard`)."""

import functools
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port, validate_host
from django.http.response import HttpResponseBase
from ninja.security import HttpBearer
from ninja.utils import check_csrf

from tracer.errors import ForbiddenError
from tracer.store.access.roles import Actor, Permission
from tracer.web.access.identity import Request, actor_in, bearer, header
from tracer.web.access.rate import RateLimit
from tracer.web.refusals import STALE_FORM, NotSignedInError

__all__ = ["Request", "allow", "needs", "socket_guard"]

View = TypeVar("View", bound=Callable[..., HttpResponseBase])
Application = Callable[..., Awaitable[None]]

_rate = RateLimit()


def _admit(actor: Actor, permission: Permission) -> None:
    if not actor:
        raise NotSignedInError
    actor.require(permission)
    # Recordings are not rationed: a sender has one request under way at a time.
    if permission != "ingest":
        _rate.count(actor.name)


def needs(permission: Permission) -> Callable[[View], View]:
    """Guard a page. A visitor who is not signed in is sent to sign in, and then back."""

    def decorate(view: View) -> View:
        @functools.wraps(view)
        def guarded(request: Request, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.actor and not bearer(request.headers.get("Authorization", "")):
                return _to_sign_in(request)
            _admit(request.actor, permission)
            return view(request, *args, **kwargs)

        return cast(View, guarded)

    return decorate


def _to_sign_in(request: HttpRequest) -> HttpResponse:
    if "HX-Request" in request.headers:
        # A redirect would put the sign-in page inside the part that htmx was updating.
        return HttpResponse(status=401, headers={"HX-Refresh": "true"})
    return redirect_to_login(request.get_full_path() if request.method == "GET" else "/")


class Token(HttpBearer):
    """Accepts a bearer token, or a browser's session together with its CSRF token."""

    def __init__(self, permission: Permission) -> None:
        super().__init__()
        self.permission: Permission = permission

    def __call__(self, request: HttpRequest) -> Actor:
        return self.authenticate(request, bearer(request.headers.get("Authorization", "")))

    def authenticate(self, request: HttpRequest, token: str) -> Actor:
        actor = cast(Request, request).actor
        _admit(actor, self.permission)
        if not token and check_csrf(request):
            raise ForbiddenError(STALE_FORM)
        return actor


def allow(permission: Permission) -> Token:
    """Guard an API operation: `@router.get("/path", auth=allow("read"))`."""
    return Token(permission)


def socket_guard(inner: Application) -> Application:
    """Admit a socket only from Tracer's own pages or a script, and only with permission to read."""

    async def guarded(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if _same_origin(scope) and (actor := await actor_in(scope)).can("read"):
            await inner({**scope, "actor": actor}, receive, send)
        else:
            await receive()
            await send({"type": "websocket.close", "code": 4403})

    return guarded


def _same_origin(scope: dict[str, Any]) -> bool:
    """Browsers always name the origin. Its port counts, since cookies are shared between ports."""
    origin, host = header(scope, b"origin"), header(scope, b"host")
    if not origin or origin == settings.TRACER_PUBLIC_URL:
        return True
    known = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
    return known and origin.partition("://")[2] == host
