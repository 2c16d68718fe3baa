import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    after_agent,
    after_model,
    before_agent,
    wrap_model_call,
    wrap_tool_call,
)
from langchain_core.messages import AIMessage
from langchain_core.tools import tool

from tests.analysis.privacy.redactors import replacing
from tests.support.script import ask, calls, script
from tracer.analysis.privacy import hold, walk
from tracer.analysis.privacy.masked import MaskedContents
from tracer.analysis.privacy.masks import Masks, Secret
from tracer.capture.local import record
from tracer.recording import wire
from tracer.recording.events import SpanStart
from tracer.recording.runs import assemble
from tracer.recording.spans import Span
from tracer.recording.values import leaves


@tool
def directory(query: str) -> str:
    """Say who someone's manager is."""
    return "The manager is Quentin."


def moments(stack, *replies, text):
    """All the text that could be shown, after each event of a real run."""
    with record() as taped:
        create_agent(script(*replies), [directory], middleware=stack).invoke(ask(text))
    [whole] = taped.runs
    parts = [wire.read_part(raw) for body in taped.bodies for raw in wire.unpack_batch(body).parts]
    events = [event for part in parts for event in wire.read_events(part.events)]
    masks = Masks()
    for count in range(1, len(events) + 1):
        run = assemble(events[:count], whole.contents, lambda digest: whole.agent)
        masks.learn(run)
        contents = MaskedContents(run.contents, masks, hold.held(run))
        snapshots = filter(None, map(contents.snapshot, walk.run_snapshots(run)))
        yield " ".join(map(str, leaves([dict(each) for each in snapshots])))


def test_no_value_shows_at_any_moment_before_the_hook_that_redacts_it():
    @before_agent
    def judge(state, runtime):
        script(lambda sent: f"I read: {sent[-1].text}").invoke(state["messages"])

    @wrap_tool_call
    def arguments(request, handler):
        return handler(
            request.override(tool_call={**request.tool_call, "args": {"query": "[WHO]"}})
        )

    stack = [
        judge,
        replacing("Zelda", "[NAME]", name="input"),
        replacing("Quentin", "[NAME]", name="results", role="tool"),
        replacing("Xavier", "[NAME]", name="replies", role="ai", hook=after_model),
        replacing("Yvonne", "[NAME]", name="answer", role="ai", hook=after_agent),
        arguments,
    ]
    asking = AIMessage(
        "Asking Xavier.", tool_calls=calls("directory", {"query": "Wanda"}).tool_calls
    )
    seen = list(moments(stack, asking, "Ask Yvonne.", text="Hello, I am Zelda"))
    for name in ("Zelda", "Quentin", "Xavier", "Yvonne", "Wanda"):
        assert not any(name in text for text in seen), name
    assert hold.HELD in seen[0]
    assert hold.HELD not in seen[-1]
    for passed in ("Hello, I am", "Asking", "The manager is"):
        assert any(passed in text and hold.HELD in text for text in seen), passed


def test_a_tools_result_waits_for_the_hook_that_redacts_it_in_the_next_request():
    @wrap_model_call
    def requests(request, handler):
        *earlier, last = request.messages
        last = last.model_copy(update={"content": last.text.replace("Quentin", "[NAME]")})
        return handler(request.override(messages=[*earlier, last]))

    seen = list(moments([requests], calls("directory", {"query": "Who"}), "Done.", text="Hello"))

    assert not any("Quentin" in text for text in seen)
    assert "The manager is" in seen[-1]


def test_a_reply_that_no_hook_can_rewrite_shows_before_the_run_ends():
    assert "Good day" in list(moments([], "Good day", text="Hello"))[-2]


def streamed(text, masks):
    span = Span(SpanStart(1, 0, "model", "large", 0, 1), None, None, text=text)
    return hold.safe_text(span, masks)


@pytest.mark.parametrize(
    "value",
    [
        "al.b@corp.example",
        "4111 1111 1111 1111",
        "+1 (415) 555-2671",
        "GB82 WEST 1234 5698 7654 32",
        "NL91 ABNA 0417 1643 00",
        "Ann Marie Lee",
        "张三丰",
        "EMP 12 zz",
    ],
)
@pytest.mark.parametrize("lead", ["Write to ", "请联系"])
def test_no_piece_of_a_value_shows_while_it_is_streamed(lead, value):
    secrets = [Secret("Ann Marie Lee", "name", 1), Secret("张三丰", "name", 2)]
    masks = Masks(secrets, {"employee": r"EMP \d+ zz"} if "EMP" in value else {})
    text = f"{lead}{value} soon" + " and so on" * 9
    whole = masks.text(text)
    assert value[:2] not in whole
    for count in range(len(text) + 1):
        assert whole.startswith(streamed(text[:count], masks))
    assert "soon" in streamed(text, masks)


def test_ordinary_words_show_as_they_are_streamed():
    assert streamed("The order is on its wa", Masks()) == "The order is on its "
    assert streamed("订单已经发货", Masks()) == "订单已经发货"
