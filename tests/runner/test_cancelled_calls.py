"""A call that the run itself cancelled has no answer, and is cancelled again in a replay."""

import asyncio

import pytest
from langchain.agents import middleware as lc
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool

from tests.support.script import Script, calls, script


class Slow(Script):
    async def _agenerate(self, *args, **kwargs):
        await asyncio.sleep(30)


@tool
async def fetch(page: str) -> str:
    """Fail on one page, and hang on any other."""
    await asyncio.sleep(0.05 if page == "broken" else 30)
    raise ConnectionError(page)


@lc.wrap_model_call
async def timeout(request, handler):
    try:
        return await asyncio.wait_for(handler(request), 0.3)
    except TimeoutError:
        return await handler(request.override(model=script(name="quick")))


@lc.wrap_model_call
async def race(request, handler):
    requests = (request, request.override(model=script(name="quick")))
    slow, quick = (asyncio.ensure_future(handler(each)) for each in requests)
    await asyncio.wait([slow, quick], return_when=asyncio.FIRST_COMPLETED)
    slow.cancel()
    return quick.result()


@lc.wrap_tool_call
async def tool_timeout(request, handler):
    try:
        async with asyncio.timeout(0.3):
            return await handler(request)
    except TimeoutError:
        return ToolMessage("Too slow.", tool_call_id=request.tool_call["id"])


@pytest.mark.parametrize("middleware", [timeout, race])
def test_a_model_call_is_given_up_again(bench, middleware):
    bench.agent(Slow(), middleware=[middleware])
    replay = bench.replay(bench.send("Hello"))
    replay.assert_identical()
    assert replay.answers == ["Done."]


def test_a_tool_times_out_again_and_without_the_timeout_has_no_result(bench):
    bench.agent(script(calls("fetch", {"page": "a"}), AIMessage("Sorry.")), [fetch], [tool_timeout])
    original = bench.send("Hello")
    bench.replay(original).assert_identical()
    replay = bench.replay(original, without=("tool_timeout",))
    assert (replay.statuses, replay.sources) == (["diverged"], ["recorded", None])


def test_a_tool_whose_sibling_failed_is_cancelled_again(bench):
    bench.agent(script(calls("fetch", {"page": "a"}, {"page": "broken"})), [fetch])
    replay = bench.replay(bench.send("Hello"))
    replay.assert_identical()
    assert replay.statuses == ["failed"]
