"""A row of links to a thread's runs, which stays short however long the thread is."""

from collections.abc import Iterator


def places(length: int, current: int, reach: int) -> Iterator[int | None]:
    """The first place, the last, and those within reach of the current one. None is a gap."""
    near = range(max(0, current - reach), min(length, current + reach + 1))
    following = 0
    for place in sorted({0, *near, length - 1}):
        if place > following:
            yield None
        yield place
        following = place + 1
