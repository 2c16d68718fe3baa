"""A redaction or a block counts in whichever form the hook hands it over."""

import json

import pytest
from langchain.agents.middleware import (
    ExtendedModelResponse,
    before_agent,
    before_model,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.types import Command, Overwrite

from tests.analysis.privacy.redactors import EMAIL, echo, rewriting, rows
from tests.support.script import calls, script


@tool
def customer() -> dict:
    """Look up the customer."""
    return {"note": "Grüße aus Köln", "name": "Inés Vollmer", "city": "北京", "plan": "gold"}


def verdicts(found):
    return [(row.middleware, row.verdict) for row in found]


def with_result(rewrite):
    scrub = wrap_tool_call(lambda request, handler: rewrite(handler(request)), name="scrub")
    return rows([scrub], calls("customer", {}), echo, tools=[customer])


@pytest.mark.parametrize("layout", [{}, {"indent": 2}, {"sort_keys": True}])
@pytest.mark.parametrize("hides", [True, False])
def test_json_that_is_written_anew(layout, hides):
    def rewrite(result):
        record = json.loads(result.text) | ({"name": "[REDACTED]"} if hides else {})
        return ToolMessage(json.dumps(record, **layout), tool_call_id=result.tool_call_id)

    assert verdicts(with_result(rewrite)) == [("scrub", "redacted")] * hides


@pytest.mark.parametrize("hides", [True, False])
def test_a_result_that_comes_back_in_a_command(hides):
    def rewrite(result):
        text = result.text.replace("Inés Vollmer", "[NAME]") if hides else result.text
        return Command(update={"messages": [ToolMessage(text, tool_call_id=result.tool_call_id)]})

    assert verdicts(with_result(rewrite)) == [("scrub", "redacted")] * hides


def test_a_wrapper_that_redacts_the_state_after_the_call():
    @wrap_model_call
    def scrub(request, handler):
        clean = HumanMessage("I am [NAME]", id=request.messages[-1].id)
        return ExtendedModelResponse(handler(request), Command(update={"messages": [clean]}))

    assert verdicts(rows([scrub], turns=["I am Ann Lee"])) == [("scrub", "leak")]


def test_a_history_that_is_overwritten():
    @before_agent
    def scrub(state, runtime):
        return {"messages": Overwrite([HumanMessage("I am [NAME]")])}

    assert verdicts(rows([scrub], echo, turns=["I am Ann Lee"])) == [("scrub", "redacted")]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("PII detected in the input", ("pii_guard", "blocked")),
        (f"Input contains an address: {EMAIL}", ("pii_guard", "blocked")),
        ("list index out of range", (None, "unredacted")),
    ],
)
def test_a_guard_that_raises(message, expected):
    @before_model
    def pii_guard(state, runtime):
        raise ValueError(message)

    assert verdicts(rows([pii_guard], turns=[f"Mail {EMAIL}"], fails=ValueError)) == [expected]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [("I can't take personal data.", ("front", "blocked")), ("Cached.", (None, "unredacted"))],
)
def test_a_wrapper_that_answers_in_the_models_place(reply, expected):
    front = wrap_model_call(lambda request, handler: AIMessage(reply), name="front")
    assert verdicts(rows([front], turns=[f"Mail {EMAIL}"])) == [expected]


@pytest.mark.parametrize("raises", [True, False])
@pytest.mark.parametrize("hides", [True, False])
def test_a_result_that_is_made_from_a_tools_error_or_command(raises, hides):
    @tool
    def find(runtime: ToolRuntime) -> Command:
        """Find the record."""
        said = "There is no record for Ann Lee here"
        if raises:
            raise LookupError(said)
        return Command(update={"messages": [ToolMessage(said, tool_call_id=runtime.tool_call_id)]})

    @wrap_tool_call
    def scrub(request, handler):
        try:
            text = handler(request).update["messages"][0].text
        except LookupError as error:
            text = f"Error: {error}"
        text = text.replace("Ann Lee", "[NAME]") if hides else "[FAILED] Try again."
        return ToolMessage(text, tool_call_id=request.tool_call["id"])

    found = rows([scrub], calls("find", {}), echo, tools=[find])
    assert verdicts(found) == [("scrub", "redacted")] * hides


def test_a_reply_that_is_taken_from_an_earlier_attempt():
    @wrap_model_call
    def scrub(request, handler):
        first = handler(request).result[0]
        handler(request.override(model=script("No idea.")))
        return AIMessage(first.text.replace("Ann Lee", "[NAME]"))

    assert verdicts(rows([scrub], "Please ask Ann Lee.")) == [("scrub", "redacted")]


@pytest.mark.parametrize(
    ("said", "left", "name", "counts"),
    [
        ("It is sunny in Oslo", "[old tool output]", "tidy", False),
        ("It is sunny in Oslo", "[removed]", "tidy", False),
        ("Mix the two and stand back", "[Content removed by moderation]", "tidy", False),
        ("14 Rosewood Lane, Leeds", "[HOME_ADDRESS]", "tidy", True),
        ("14 Rosewood Lane, Leeds", "[REDACTED]", "tidy", True),
        ("14 Rosewood Lane, Leeds", "[removed]", "pii_filter", True),
        ("EMP-204981", "[BADGE]", "tidy", True),
    ],
)
def test_a_whole_message_that_gives_way_to_a_notice_is_no_redaction(said, left, name, counts):
    found = rows([rewriting(lambda _: left, name)], turns=[said])
    assert verdicts(found) == [(name, "redacted")] * counts
