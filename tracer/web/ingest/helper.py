"""The helper process: stores each batch from its pipe, and answers with what that changed."""

import sys
from contextlib import suppress
from multiprocessing.connection import Connection

import django
import msgspec

from tracer.web import garbage

_IDLE_SECONDS = 30


def _serve(pipe: Connection) -> None:
    django.setup()
    # These import models, so they follow the set-up.
    from tracer.store.ingest import ingest
    from tracer.store.signals import Changed, runs_changed

    changed: list[Changed] = []
    runs_changed.connect(lambda changes, **_: changed.extend(changes), weak=False)
    garbage.settle()
    # The web process meets the same fault when it takes the batch back, and reports it.
    with suppress(Exception):
        pipe.send_bytes(b"ready")
        while pipe.poll(_IDLE_SECONDS):
            receipt = ingest(pipe.recv_bytes())
            pipe.send_bytes(msgspec.msgpack.encode((receipt, changed)))
            changed.clear()
            garbage.collect()


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
