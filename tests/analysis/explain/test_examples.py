"""The examples show what their comments promise, and only the mistaken ones raise findings."""

import importlib

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from tests.support.played import findings
from tests.support.script import ask
from tests.support.server import ROOT
from tracer import registry
from tracer.analysis.changes import chips
from tracer.analysis.summary import summarize
from tracer.capture.local import record

ORDER = "Where is order A-1001?"
PERSONAL = "I can't open /home/mlopez/notes.txt"


@pytest.fixture
def converse(monkeypatch):
    monkeypatch.delenv("TRACER_MODEL", raising=False)
    monkeypatch.syspath_prepend(ROOT / "agents")
    for module in ("support", "gallery", "hr", "mistakes"):
        importlib.import_module(f"example_{module}")

    def run(name, *texts):
        with record() as taped:
            agent = registry.AGENTS[name]().copy({"checkpointer": InMemorySaver()})
            for text in texts:
                agent.invoke(ask(text), {"configurable": {"thread_id": "1"}})
        return taped.runs

    return run


@pytest.mark.parametrize(
    ("agent", "texts", "expected"),
    [
        ("support", ["How do I hack it?"], {"Stopped by keyword_guard"}),
        ("support", [ORDER] * 4, {"budget: model → small", "trim: −2 messages"}),
        ("support", ["Please refund order A-1002"], {"Waiting for approval"}),
        (
            "metered",
            [ORDER],
            {"CallCounter: model_calls", "UsageTracker: tokens_used", "RiskScore: risk"},
        ),
        ("metered", [ORDER] * 12, {"Stopped by cost_cap"}),
        ("editor", [ORDER] * 2, {"disclaimer: 1 message edited", "trim: −1 message"}),
        ("privacy-block", [PERSONAL], {"Stopped by PersonalDataBlock"}),
        ("privacy-mask", [PERSONAL], {"PersonalDataMask: 1 message edited"}),
        (
            "hr-assistant",
            ["May I work remotely?"],
            {"handbook: system prompt", "tools_by_role: −1 tool"},
        ),
    ],
)
def test_an_example_is_explained(converse, agent, texts, expected):
    runs = converse(agent, *texts)
    shown = {f"{span.name}: {chip}" for run in runs for span in run.spans for chip in chips(span)}
    assert expected <= shown | {summarize(run).outcome for run in runs}
    assert findings(runs) == []


def test_the_mistaken_examples_raise_their_findings(converse):
    codes = {each.code for each in findings(converse("careless", ORDER, ORDER))}
    assert codes == {"jump_ignored", "trim_ineffective", "reply_duplicated"}
    assert [each.code for each in findings(converse("flaky", "Hello"))] == ["retries_multiplied"]
