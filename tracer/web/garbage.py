"""Runs Python's collector between requests.

A request builds many objects that are garbage only once it ends. Collecting meanwhile walks them
all in vain, and moves them to where only a full collection frees them.
"""

import gc
from time import process_time

_WORTH_COLLECTING, _TOO_MANY = 10_000, 300_000
_ROUNDS = 4
"""How many collections of a generation there are to one of the next."""
_LONGEST_WORK_SECONDS = 0.05
"""A few objects may hold a huge text. The collector counts no bytes, but making them takes time."""
_last = 0.0


def settle() -> None:
    """Call it after the imports: what they made lasts for good, and is never walked again."""
    gc.freeze()
    gc.set_threshold(_TOO_MANY, _ROUNDS, _ROUNDS)


def collect() -> None:
    global _last
    young, middle, old = gc.get_count()
    if young >= _WORTH_COLLECTING or process_time() - _last >= _LONGEST_WORK_SECONDS:
        gc.collect(2 if old >= _ROUNDS else 1 if middle >= _ROUNDS else 0)
        _last = process_time()
