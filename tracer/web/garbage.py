"""Runs Python's collector between requests.

A request builds many objects that are garbage only once it ends. Collecting meanwhile walks them
all in vain, and moves them to where only a full collection frees them.
"""

import gc

_WORTH_COLLECTING, _TOO_MANY = 10_000, 300_000
_ROUNDS = 4
"""How many collections of a generation there are to one of the next."""


def settle() -> None:
    """Call it after the imports: what they made lasts for good, and is never walked again."""
    gc.freeze()
    gc.set_threshold(_TOO_MANY, _ROUNDS, _ROUNDS)


def collect() -> None:
    young, middle, old = gc.get_count()
    if young >= _WORTH_COLLECTING:
        gc.collect(2 if old >= _ROUNDS else 1 if middle >= _ROUNDS else 0)
