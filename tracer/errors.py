"""Refusals. Each message is written for the person who asked, and names the cause."""

from collections.abc import Mapping
from typing import Self


class RefusalError(Exception):
    status = 400
    """The HTTP status that the web layer answers with."""

    def __init__(self, message: str, fields: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.fields = dict(fields or {})
        """What is wrong with each field of a form or request."""

    @classmethod
    def about(cls, field: str, message: str) -> Self:
        return cls(message, {field: message})


class ForbiddenError(RefusalError):
    status = 403


class NotFoundError(RefusalError):
    status = 404


class ConflictError(RefusalError):
    """The request is well formed, but does not fit the present state."""

    status = 409


class TooLargeError(RefusalError):
    status = 413


class InvalidError(RefusalError):
    status = 422


class TooManyError(RefusalError):
    status = 429
