"""What must hold for any bytes given to ingest or import, and real inputs to start from."""

import json
from contextlib import suppress

import zstandard
from django.db import transaction
from langchain.agents.middleware import ModelRetryMiddleware

from tests.store.stored import ADMIN, EMAIL, deliver, everything_shown, pii, talk
from tests.support.script import calls
from tracer.errors import RefusalError
from tracer.recording import wire
from tracer.recording.contents import Contents
from tracer.recording.runs import assemble
from tracer.recording.values import leaves
from tracer.store import erasure, stats
from tracer.store.ingest import ingest
from tracer.store.models import Thread
from tracer.store.transfer.exporting import export
from tracer.store.transfer.importing import import_thread

ODD = [None, True, -1, 0, 2**31 - 1, 2**53 - 1, 1.5, "", "\0", "x" * 300, [], [[]], {}, {"$cut": 1}]
TARGETS = {"ingest": lambda data: ingest(zstandard.compress(data)), "import": import_thread}


def samples():
    """A valid input for each target. Ingest's is unpacked, so that mutations reach its fields."""
    [body] = talk(
        f"Write to {EMAIL}",
        middleware=[pii(), ModelRetryMiddleware(initial_delay=0)],
        replies=[ConnectionError("down"), calls("lookup", {"query": "tea"}), "Done."],
        tags=["a"],
        metadata={"plan": 2},
    )
    with transaction.atomic():
        file = export(deliver([body]), ADMIN, replayable=True, reason="A sample")
        transaction.set_rollback(True)
    return {"ingest": zstandard.decompress(body), "import": file}


def altered(file, rng):
    """The JSON with one value changed: to an odd one, or to another of its type from the file."""
    value = json.loads(file)
    everywhere = list(_places(value))
    container, key = rng.choice(everywhere)
    alike = [each[at] for each, at in everywhere if type(each[at]) is type(container[key])]
    container[key] = json.loads(json.dumps(rng.choice(rng.choice([ODD, alike, alike]))))
    return json.dumps(value).encode()


def _places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from _places(item)


def decode(data):
    """Read every event and blob of a batch. With no database, it is far quicker than `survive`."""
    with suppress(wire.BadBatchError):
        batch = wire.unpack_batch(zstandard.compress(data))
        agents = {digest: wire.read_agent(packed) for digest, packed in batch.agents.items()}
        for part in filter(None, map(wire.read_part, batch.parts)):
            contents = Contents(part.blobs.get)
            assemble(wire.read_events(part.events), contents, agents.get)
            list(leaves([contents.value(digest) for digest in part.blobs]))


@transaction.atomic
def survive(target, data):
    """The input is refused, or what it stored can be shown, exported, imported and erased."""
    with suppress(RefusalError):
        TARGETS[target](data)
    stored = list(Thread.objects.all())
    for thread in stored:
        everything_shown(thread)
        import_thread(export(thread, ADMIN))
    erasure.erase(Thread.objects.all(), "fuzzer")
    assert stats.collect().total.runs == 0
    transaction.set_rollback(True)
    return bool(stored)
