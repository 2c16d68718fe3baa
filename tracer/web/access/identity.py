"""Works out who is behind a request: the holder of a bearer token, or a signed-in person."""

from collections.abc import Callable
from typing import Any

from channels.db import database_sync_to_async
from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, HttpResponse, parse_cookie
from django.utils.functional import SimpleLazyObject

from tracer.store.access import tokens
from tracer.store.access.models import Person
from tracer.store.access.roles import NOBODY, PERMISSIONS, Actor


class Request(HttpRequest):
    """The type of the request that views and API operations get."""

    actor: Actor


def bearer(authorization: str) -> str:
    """The token in an Authorization header. A proxy's own scheme, such as Basic, is not one."""
    scheme, _, token = authorization.strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def actor_for(token: str, user: object) -> Actor:
    if token:
        return tokens.identify(token)
    return user.actor if isinstance(user, Person) else NOBODY


def identify(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[..., HttpResponse]:
    def middleware(request: Any) -> HttpResponse:
        token = bearer(request.headers.get("Authorization", ""))
        # Another site cannot make a browser send this header, and with it cookies do not count.
        request.csrf_processing_done = bool(token)
        request.actor = SimpleLazyObject(lambda: actor_for(token, request.user))
        return get_response(request)

    return middleware


@database_sync_to_async  # type: ignore[untyped-decorator]
def actor_in(scope: dict[str, Any]) -> Actor:
    """Who is behind an ASGI connection now. A socket asks again: access can be withdrawn."""
    request = HttpRequest()
    cookies = parse_cookie(header(scope, b"cookie"))
    request.session = SessionStore(cookies.get(settings.SESSION_COOKIE_NAME))
    return actor_for(bearer(header(scope, b"authorization")), auth.get_user(request))


def header(scope: dict[str, Any], name: bytes) -> str:
    return str(dict(scope["headers"]).get(name, b""), "latin-1")


def template_context(request: HttpRequest) -> dict[str, Any]:
    actor: Actor = getattr(request, "actor", NOBODY)
    return {"actor": actor, "can": {name: actor.can(name) for name in PERMISSIONS}}
