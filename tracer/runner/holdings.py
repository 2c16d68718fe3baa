"""The texts that the runner keeps about threads, which no recording need hold."""

from collections.abc import Iterator
from typing import Any

from msgspec import msgpack

from tracer.analysis.privacy import walk
from tracer.runner import sealed
from tracer.runner.models import Checkpoint, Job, Launch
from tracer.runner.orders import Order, Stack
from tracer.store import sealing
from tracer.store.models import Thread


def texts(threads: list[Thread]) -> Iterator[tuple[Thread, list[str]]]:
    """What people gave a job or a stack, and the state, which no TracePolicy covers."""
    by_id = {thread.id: thread for thread in threads}
    for job in Job.objects.filter(thread__in=threads):
        order = sealed.load(thread := by_id[job.thread_id], job.order, Order)
        given = [order.text, order.decision, order.context, order.replay and order.replay.text]
        yield thread, walk.texts(given) + (texts_of(order.stack) if order.stack else [])
    launches = Launch.objects.filter(run__thread__in=threads).exclude(stack=b"")
    for id_, stack in launches.values_list("run__thread", "stack"):
        yield by_id[id_], texts_of(sealed.load(by_id[id_], stack, Stack))
    for row in Checkpoint.objects.filter(thread__in=threads):
        save = msgpack.decode(sealing.unseal(thread := by_id[row.thread_id], row.data))
        # The first table is LangGraph's bookkeeping, whose random ids could pass for a number.
        tables = msgpack.decode(save["checkpoints"])[1:]
        yield thread, walk.texts([_unpacked(each) for each in _serialised(tables)])


def texts_of(stack: Stack) -> list[str]:
    return walk.texts([list(entry.arguments.values()) for entry in stack.entries])


def _serialised(table: Any) -> Iterator[bytes]:
    if isinstance(table, bytes):
        yield table
    elif isinstance(table, dict | list):
        for each in table.values() if isinstance(table, dict) else table:
            yield from _serialised(each)


def _unpacked(data: bytes | memoryview) -> Any:
    """The fields of a serialised value, with no class looked up. Plain bytes stay as they are."""
    try:
        return msgpack.decode(data, ext_hook=lambda _, inner: _unpacked(inner))
    except ValueError:
        return bytes(data)
