"""Turns a refusal or a fault into a page, or into JSON under /api/."""

import logging
from collections.abc import Callable
from http import HTTPStatus

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from tracer.errors import ForbiddenError, NotFoundError, RefusalError

logger = logging.getLogger(__name__)

STALE_FORM = "The request did not come from a current Tracer page. Reload it and try again."


class NotSignedInError(RefusalError):
    status = 401

    def __init__(self) -> None:
        super().__init__(
            "Sign in, or send a valid token as `Authorization: Bearer TOKEN`. "
            "`tracer token create` makes one."
        )


class FaultError(RefusalError):
    status = 500


class UnavailableError(RefusalError):
    status = 503


_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "60"},
    503: {"Retry-After": "2"},
}


def answer(request: HttpRequest, error: RefusalError) -> HttpResponse:
    response: HttpResponse
    context = {
        "status": error.status,
        "title": HTTPStatus(error.status).phrase,
        "message": error.message,
        "fields": error.fields.items(),
    }
    if request.path.startswith("/api/"):
        response = JsonResponse({"detail": error.message, "fields": error.fields})
    elif error.status >= 500:
        # Without the request, because finding out who asked needs the database.
        response = HttpResponse(render_to_string("error.html", context))
    else:
        response = render(request, "error.html", context)
    response.status_code = error.status
    for name, value in _HEADERS.get(error.status, {}).items():
        response[name] = value
    return response


class RefusalMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if "\0" in request.path:
            # No name or id holds a NUL, and PostgreSQL cannot even be asked for one.
            return not_found(request)
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, OperationalError | InterfaceError):
            logger.error("The database is unavailable: %s", error)
            error = UnavailableError("The database is unavailable or full. Try again shortly.")
        return answer(request, error) if isinstance(error, RefusalError) else None


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "The request is malformed, or names a host that TRACER_PUBLIC_URL does not."
    return answer(request, RefusalError(message))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return answer(request, ForbiddenError("Your role does not allow this."))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return answer(request, ForbiddenError(STALE_FORM))


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return answer(request, NotFoundError("There is nothing at this address."))


def server_error(request: HttpRequest) -> HttpResponse:
    return answer(request, FaultError("Tracer failed. The server's log has the details."))
