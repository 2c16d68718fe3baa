"""Lets a live page keep the pieces that have not changed, so that only new ones are drawn.

A piece carries a stamp of what it is drawn from. The page names the stamps that it has, and gets
an empty element in place of each of those pieces.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from django.utils.crypto import salted_hmac

from tracer.recording.values import Message
from tracer.web.rendering.values import spell


class Stamp(NamedTuple):
    value: str
    """Unique in its page."""
    kept: bool
    """Whether the page has this piece already."""


class Stamps:
    def __init__(self, kept: Iterable[str] = (), secrets: int = 0) -> None:
        """`secrets` is how many values the thread's masks know."""
        self._kept = set(kept)
        self._secrets = secrets
        self._seen: Counter[str] = Counter()

    def of(self, *facts: object) -> Stamp:
        spelled = repr(facts)
        self._seen[spelled] += 1
        # Keyed, because a digest among the facts would let a reader test guesses at masked text.
        value = salted_hmac(__name__, f"{self._seen[spelled]} {spelled}", algorithm="sha256")
        return Stamp(short := value.hexdigest()[:10], short in self._kept)

    def of_message(self, message: Message, *facts: object) -> Stamp:
        """What a digest reads as changes with a new secret, and when held or late text appears."""
        start = type(message.content), message.text[:100], list(spell(message.tool_calls, None))
        return self.of(message.digest, self._secrets, start, *facts)
