"""Bounds how many requests one person or token makes in a minute, in each web process."""

import time
from collections import Counter
from collections.abc import Callable

from tracer import limits
from tracer.errors import TooManyError


class RateLimit:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._minute = 0
        self._counts: Counter[str] = Counter()

    def count(self, name: str) -> None:
        minute = int(self._clock() // 60)
        if minute != self._minute:
            self._minute, self._counts = minute, Counter()
        self._counts[name] += 1
        if self._counts[name] > limits.REQUESTS_PER_MINUTE:
            raise TooManyError(
                f"That is over {limits.REQUESTS_PER_MINUTE:,} requests in a minute. "
                "Wait, then try again."
            )
