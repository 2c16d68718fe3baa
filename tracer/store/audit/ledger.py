"""Keeps the queue up to date as runs end."""

from collections.abc import Sequence

from tracer import limits
from tracer.analysis.findings import Finding
from tracer.analysis.privacy import leaks
from tracer.analysis.privacy.ledger import Ledger
from tracer.analysis.privacy.masks import Masks, Secret
from tracer.analysis.privacy.notices import notices
from tracer.recording.runs import Recording
from tracer.store.audit import items
from tracer.store.audit.models import Item
from tracer.store.cache import Lru
from tracer.store.models import Run, Thread

_ledgers: Lru[bytes, tuple[Ledger, int]] = Lru(limits.LEDGER_CACHE_BYTES, least=128 * 1024)
"""By thread key: its ledger, and the number of the last run in it."""


def record(
    thread: Thread,
    run: Run,
    recording: Recording,
    masks: Masks,
    earlier: Sequence[Recording],
) -> tuple[list[Item], list[Finding]]:
    """Enter a run that is over, under its thread's lock.

    Returns the items to save, and the leaks that the run added to.
    `masks` has learned the raw `recording`. `earlier` is the thread's raw runs before it, which
    are read only if this process has not entered them. A run may be entered again.
    """
    ledger, entered = _ledgers.take(bytes(thread.key)) or (None, 0)
    if ledger is None or entered > len(earlier) or not ledger.fits(masks):
        ledger, entered = Ledger(masks), 0
    ledger.masks = masks
    changed: dict[Secret, None] = {}
    for number in range(entered + 1, len(earlier) + 1):
        changed |= dict.fromkeys(ledger.add(earlier[number - 1], number))
    own = dict.fromkeys(ledger.add(recording, run.number))
    if ledger.settled:
        _ledgers.put(bytes(thread.key), (ledger, run.number), 2 * ledger.size)

    if ledger.is_unsure(since=entered + 1):
        changed = dict.fromkeys(ledger.secrets)
    rows = {secret: ledger.row(secret) for secret in changed | own}
    revised = [items.of_value(thread, run, secret, row) for secret, row in rows.items()]
    revised += (
        items.of_notice(thread, run, notice, place)
        for place, notice in enumerate(notices(recording, earlier))
    )
    found = leaks.findings((rows[secret] for secret in own), run.number)
    return [items.masked(item, masks) for item in revised], found
