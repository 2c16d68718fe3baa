"""Records as the runner's tables hold them. Their arguments may quote people, so all are sealed."""

from msgspec import Struct

from tracer.runner import orders
from tracer.runner.orders import Record
from tracer.store import sealing
from tracer.store.models import Thread


def dump(thread: Thread | None, record: Struct) -> bytes:
    """Under the thread's key, or the store's for what belongs to no thread."""
    return sealing.seal_text(thread, orders.dump(record))


def load(thread: Thread | None, data: sealing.Sealed, kind: type[Record]) -> Record:
    return orders.load(sealing.unseal(thread, data), kind)
