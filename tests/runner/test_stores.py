"""A replay's hooks read the agent's store, and their writes go no further than the replay."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents import middleware as lc
from langchain.tools import ToolRuntime, tool
from langgraph.config import get_store
from langgraph.store.memory import InMemoryStore

import tracer
from tests.support.script import ask, calls, lookup, script
from tracer.runner import stacks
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


def test_a_store_or_middleware_that_a_module_holds_starts_each_run_as_it_did(bench):
    class Counting(lc.AgentMiddleware):
        def __init__(self):
            self.seen = {"questions": []}

        def wrap_model_call(self, request, handler):
            self.seen["questions"].append(request.messages[-1].text)
            self.calls = getattr(self, "calls", 0) + 1
            return handler(request.override(model_settings={"stop": [repr(vars(self))]}))

    store = InMemoryStore()
    store.put(NOTES, "From the start", {})
    bench.agent(script(), middleware=[recall, Counting()], store=store)
    bench.replay(bench.send("One", "Two", "Three")).assert_identical()


@tool("note")
def note_by_runtime(query: str, runtime: ToolRuntime) -> str:
    """Keep a note."""
    runtime.store.put(NOTES, query, {})
    return "Kept."


def keep(text):
    get_store().put(NOTES, text, {})


@tool("note")
async def note_by_helper(query: str) -> str:
    """Keep a note."""
    await asyncio.to_thread(keep, query)
    return "Kept."


def guard(most: int = 0):
    @lc.before_model(can_jump_to=["end"])
    def guard(state, runtime):
        return {"jump_to": "end"} if len(runtime.store.search(NOTES)) > most else None

    return guard


def noting(bench, note, *middleware):
    tracer.middleware("guard")(guard)
    model = script(calls(note.name, {"query": "a"}), "Done.")
    bench.agent(model, [note], middleware, store=InMemoryStore())


@pytest.mark.parametrize("note", [note_by_runtime, note_by_helper])
def test_a_new_hook_that_reads_what_a_tool_may_have_written_does_not_pass_for_harmless(bench, note):
    noting(bench, note)
    replay = bench.replay(bench.send("Hello"), add=["guard"])

    assert replay.statuses == ["diverged"]
    assert "guard read the store after the tool note" in replay.reason
    assert not replay.comparison.identical


def test_nor_does_one_with_other_arguments_or_one_that_the_code_has_gained(bench):
    noting(bench, note_by_runtime)
    lenient = stacks.edited(stacks.own("agent"), stacks.Edit(add=['guard={"most": 1}']))
    original = bench.send("Hello", stack=lenient)

    bench.replay(original).assert_identical()
    assert bench.replay(original, without=["guard"], add=["guard"]).statuses == ["diverged"]
    outside = bench.outside(lambda agent: agent.invoke(ask("Hello")))
    noting(bench, note_by_runtime, guard())
    assert bench.replay(outside).statuses == ["diverged"]


def test_a_new_hook_may_read_the_store_after_a_tool_that_cannot_reach_it(bench):
    noting(bench, lookup)
    bench.replay(bench.send("Hello"), add=["guard"]).assert_identical()


def test_an_unchanged_hook_that_misses_a_tool_s_write_is_named(bench):
    noting(bench, note_by_runtime, recall)
    first = bench.replay(bench.send("Hello")).comparison.first_difference
    assert (first.middleware, first.does_not_repeat) == ("recall", True)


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
