"""Runs each request, middleware and all, on one thread of a lasting pool.

Django's own ASGI handler starts a thread and a database connection for every request, and
crosses to that thread twice for each middleware. That costs more than most views do.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.db import close_old_connections, connection
from django.http import HttpRequest
from django.http.response import HttpResponseBase

from tracer.web import garbage

THREADS = 64


class PooledHandler(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        pool = ThreadPoolExecutor(THREADS, thread_name_prefix="request")
        self._respond_in_pool = sync_to_async(self._respond, thread_sensitive=False, executor=pool)

    async def handle(self, *args: Any) -> None:
        await super().handle(*args)
        garbage.collect()

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        return await self._respond_in_pool(request)

    def _respond(self, request: HttpRequest) -> HttpResponseBase:
        try:
            return self.get_response(request)
        finally:
            # After a restart of PostgreSQL every pooled connection is dead, not only this one.
            if connection.errors_occurred and (pool := getattr(connection, "pool", None)):
                pool.check()
            close_old_connections()
