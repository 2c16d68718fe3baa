import asyncio
import time

import pytest
from langchain_core.tools import tool

from tests.support.bench import Bench, Marks
from tests.support.openai_server import OpenAIServer
from tracer import registry
from tracer.capture.langchain_private import contract
from tracer.runner import queue, vetting
from tracer.runner.worker import guard


@pytest.fixture
def desk(db, monkeypatch):
    """A bench that can queue work but not do it."""
    contract.install()
    for table in ("AGENTS", "MIDDLEWARE", "MODELS"):
        monkeypatch.setattr(registry, table, {})
    monkeypatch.setattr(queue, "wake", lambda: None)
    monkeypatch.setattr(vetting, "problems", lambda agent, entry: {})
    return Bench()


@pytest.fixture
def bench(transactional_db, desk, live_server, settings, monkeypatch):
    settings.TRACER_URL = live_server.url
    for module in (time, asyncio):
        monkeypatch.setattr(module, "sleep", module.sleep)
    guard.shorten_back_off()
    return desk


@pytest.fixture
def openai():
    with OpenAIServer() as server:
        yield server


@pytest.fixture
def marks(tmp_path):
    return Marks(tmp_path / "marks")


@pytest.fixture
def act(marks):
    """A tool that leaves a mark each time that it really runs."""

    @tool
    def act(action: str) -> str:
        """Do something that cannot be undone."""
        marks.add(action)
        return f"Did {action}."

    return act
