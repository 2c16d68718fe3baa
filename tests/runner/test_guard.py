"""An offline replay stays offline, and a hook that needs the network is reused or let out."""

import asyncio
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg
import pytest
from langchain.agents import create_agent
from langchain.agents import middleware as lc
from langchain_core.messages import AIMessage, HumanMessage
from langsmith.utils import get_env_var

import tracer
from tests.support.openai_server import calls
from tests.support.script import script

BODY = {"model": "service", "messages": []}


@pytest.fixture
def service(openai):
    """Ask a loopback service by plain HTTP, which the tape knows nothing about."""

    def ask(client=httpx):
        reply = client.post(f"{openai.url}/chat/completions", json=BODY)
        return reply.json()["choices"][0]["message"]["content"]

    return ask


def quietly(service):
    try:
        service()
    except Exception:
        return


def on_a_thread(service):
    with ThreadPoolExecutor() as pool:
        pool.submit(service)


WAYS_OUT = {
    "a request": lambda service: service(),
    "a request whose errors are ignored": quietly,
    "a request on a thread": on_a_thread,
    "a subprocess": lambda _: subprocess.run([sys.executable, "-S", "-c", ""], check=True),
    "a shell": lambda _: os.system("true"),
}


@pytest.mark.parametrize("way", WAYS_OUT)
def test_a_hook_that_reaches_out_is_blocked_by_name(bench, openai, service, way):
    @lc.before_model
    def audit(state, runtime):
        WAYS_OUT[way](service)

    bench.agent(script(), middleware=[audit])
    original = bench.send("Hi")
    before = len(openai.requests)
    replay = bench.replay(original)
    assert (replay.statuses, replay.runs[0].stop_middleware) == (["blocked"], "audit")
    assert (len(openai.requests), replay.answers) == (before, [None])


def test_a_hook_that_writes_to_postgresql_is_blocked(bench, postgres):
    database = postgres.new_database()

    @lc.before_model
    def audit(state, runtime):
        with psycopg.connect(database) as connection:
            connection.execute("CREATE TABLE IF NOT EXISTS seen ()")
            connection.execute("INSERT INTO seen DEFAULT VALUES")

    bench.agent(script(), middleware=[audit])
    replay = bench.replay(bench.send("Hi"))
    assert (replay.statuses, replay.runs[0].stop_middleware) == (["blocked"], "audit")
    with psycopg.connect(database) as connection:
        assert connection.execute("SELECT count(*) FROM seen").fetchone() == (1,)


def test_an_async_hook_is_blocked_by_name(bench, openai):
    @lc.before_model
    async def audit(state, runtime):
        _, writer = await asyncio.open_connection("localhost", httpx.URL(openai.url).port)
        writer.close()

    bench.agent(script(), middleware=[audit])
    replay = bench.replay(bench.send("Hi"))
    assert (replay.statuses, replay.runs[0].stop_middleware) == (["blocked"], "audit")


def test_a_connection_left_warm_by_building_is_no_way_out(bench, openai, service):
    def factory():
        client = httpx.Client()
        service(client)

        @lc.before_model
        def audit(state, runtime):
            service(client)

        return create_agent(script(), middleware=[audit], name="agent")

    bench.register(factory)
    original = bench.send("Hi")
    before = len(openai.requests)
    assert bench.replay(original).statuses == ["blocked"]
    assert len(openai.requests) == before + 1


def test_letting_one_out_lets_out_no_other(bench, openai, service):
    @lc.wrap_model_call
    def outer(request, handler):
        service()
        return handler(request)

    @lc.wrap_model_call
    def inner(request, handler):
        service()
        return handler(request)

    bench.agent(script(), middleware=[outer, inner])
    original = bench.send("Hi")
    assert bench.replay(original, let_out=("outer",)).runs[0].stop_middleware == "inner"
    bench.replay(original, let_out=("outer", "inner")).assert_identical()
    assert len(openai.requests) == 2 + 1 + 2


def test_the_recorded_effects_of_every_kind_of_hook_can_be_reused(bench, openai, service, act):
    class Remote(lc.AgentMiddleware):
        @lc.hook_config(can_jump_to=["end"])
        def before_agent(self, state, runtime):
            asked = state["messages"][-1]
            if asked.text == "Stop":
                return {"messages": [AIMessage(service())], "jump_to": "end"}
            return {"messages": [HumanMessage(f"{asked.text} {service()}", id=asked.id)]}

        def wrap_model_call(self, request, handler):
            messages = [HumanMessage(service()), *request.messages]
            changes = {"messages": messages, "system_prompt": service(), "tools": []}
            return handler(request.override(**changes, model=model))

        def wrap_tool_call(self, request, handler):
            call = request.tool_call | {"args": {"action": service()}}
            result = handler(request.override(tool_call=call))
            return result.model_copy(update={"content": service()})

        def after_agent(self, state, runtime):
            state["messages"][-1].content += service()

    model = openai.model("other")
    tracer.model("other")(lambda: model)
    bench.agent(script(), [act], [Remote()])

    def reply(body):
        acts = body["model"] == "other" and body["messages"][-1]["role"] == "user"
        return calls("act", {"action": "a"}) if acts else f"word{len(openai.requests)}"

    openai.script(reply)
    original = bench.send("Go", "Stop", "Again")
    before = len(openai.requests)
    replay = bench.replay(original, reuse=("Remote",))
    replay.assert_identical()
    assert (replay.answers, len(openai.requests)) == (original.answers, before)


def test_a_hook_can_tell_that_it_is_replayed(bench, marks):
    @lc.before_model
    def watch(state, runtime):
        marks.add(tracer.replaying())

    bench.agent(script(), middleware=[watch])
    bench.replay(bench.send("Hi"))
    assert marks.all() == ["False", "True"]


def test_nothing_goes_to_langsmith(bench, openai, monkeypatch):
    bench.agent(script(), middleware=[lc.ModelRetryMiddleware()])
    original = bench.send("Hi")
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    monkeypatch.setenv("LANGSMITH_ENDPOINT", openai.url)
    get_env_var.cache_clear()
    try:
        replay = bench.replay(original)
    finally:
        get_env_var.cache_clear()
    replay.assert_identical()
    assert replay.recordings[0].start.langsmith is None
