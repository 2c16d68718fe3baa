import asyncio
import runpy
from pathlib import Path

import pytest
from langchain.agents import create_agent

from tests.analysis.privacy.redactors import EMAIL, rows
from tests.support.openai_server import OpenAIServer, streams
from tests.support.script import ask, calls, script
from tracer import registry

SOURCE = Path(__file__).parents[3] / "agents" / "example_middleware" / "redacting.py"


@pytest.fixture
def redactor(monkeypatch):
    monkeypatch.setattr(registry, "MIDDLEWARE", {})
    return runpy.run_path(str(SOURCE))["RedactEverywhere"]


def test_it_covers_the_system_prompt_tool_arguments_chinese_and_given_values(redactor):
    replies = calls("lookup", {"query": "13800138000"}), "Ask Zelda."
    turns, prompt = ["卡号4111111111111111"], f"The customer is {EMAIL}."
    found = rows([redactor(["Zelda"])], *replies, turns=turns, system_prompt=prompt)
    assert {row.redactions[0].field: row.verdict for row in found} == dict.fromkeys(
        ["user message", "system prompt", "tool arguments", "reply"], "redacted"
    )


def test_it_keeps_raw_tokens_from_the_callers_stream(redactor):
    with OpenAIServer(streams("Try al@", "corp.", "example now")) as server:
        [row] = rows([redactor()], model=server.model(), stream="messages")
    assert (row.verdict, row.streamed) == ("redacted", False)


def test_it_works_in_an_async_run(redactor):
    agent = create_agent(script(f"Try {EMAIL}"), middleware=[redactor()])
    assert asyncio.run(agent.ainvoke(ask("Hi")))["messages"][-1].text == "Try [REDACTED_EMAIL]"
