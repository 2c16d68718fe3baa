"""Whether any page is open, on any web process. Programs send less often while none is."""

from django.core.cache import caches
from redis import RedisError

_KEY = "tracer-audience"
_cache = caches.create_connection("default")  # The usual one connects anew in every request.


async def stays(seconds: float) -> None:
    await _cache.aset(_KEY, 1, seconds)


def is_present() -> bool:
    try:
        return _KEY in _cache
    except RedisError:  # Recording goes on without Redis.
        return True
