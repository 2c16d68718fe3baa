"""A replay's hooks read the agent's store, and their writes go no further than the replay."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents import middleware as lc
from langgraph.store.memory import InMemoryStore

from tests.support.script import script
from tracer.runner.worker.stores import Overlay

NOTES = ("notes",)


@lc.dynamic_prompt
def recall(request):
    store = request.runtime.store
    store.put(NOTES, request.messages[-1].text, {})
    return " ".join(item.key for item in store.search(NOTES))


@pytest.mark.parametrize("mode", ["offline", "strict"])
def test_a_hook_s_writes_last_for_the_replay_and_never_reach_the_store(
    bench, marks, tmp_path, mode
):
    class Lasting(InMemoryStore):
        def __init__(self):
            super().__init__()
            for key in marks.all():
                super().put(NOTES, key, {})

        def _apply_put_ops(self, ops):
            for _, key in ops:
                if key not in marks.all():
                    marks.add(key)
            super()._apply_put_ops(ops)

    bench.register(lambda: create_agent(script(), middleware=[recall], store=Lasting()))
    original = bench.send("One", "Two")
    (tmp_path / "marks").write_text("")
    bench.replay(original, mode=mode).assert_identical()
    assert marks.all() == []


def test_a_store_in_memory_starts_each_run_as_empty_as_it_did(bench):
    bench.register(lambda: create_agent(script(), middleware=[recall], store=InMemoryStore()))
    bench.replay(bench.send("One", "Two")).assert_identical()


def test_an_overlay_reads_as_the_store_would_after_the_writes():
    real, twin = InMemoryStore(), InMemoryStore()
    for store in (real, twin):
        for key in "abc":
            store.put(NOTES, key, {"kind": "old"})
    overlay = Overlay(real)

    def after_writes(store):
        store.delete(NOTES, "a")
        store.put(NOTES, "b", {"kind": "new"})
        asyncio.run(store.aput(("notes", "more"), "d", {"kind": "new"}))
        searches = ({}, {"limit": 1}, {"offset": 2}, {"filter": {"kind": "old"}})
        found = [[(i.key, i.value) for i in store.search(NOTES, **each)] for each in searches]
        values = [(item := store.get(NOTES, key)) and item.value for key in "abc"]
        return found, values, store.list_namespaces(), store.list_namespaces(offset=1)

    assert after_writes(overlay) == after_writes(twin)
    assert [item.value for item in real.search(NOTES)] == [{"kind": "old"}] * 3
