"""The fixture, as a user's own project gets it: through the installed entry point."""

import re
import subprocess
import sys

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware, before_model

from tests.support.script import ask, calls, lookup, script
from tests.support.server import ROOT, clean_environment

BUILT_ON_IMPORT = """
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel

agent = create_agent(GenericFakeChatModel(messages=iter(["Hi."])))

def test_it(tracer_runs):
    agent.invoke({"messages": ["Hello"]})
    assert tracer_runs.summary.answer == "Hi."
"""


def test_the_manuals_example_and_an_agent_built_on_import_pass_in_another_project(tmp_path):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/testing.md").read_text(), re.S)
    (tmp_path / "test_manual.py").write_text(example)
    (tmp_path / "test_imported.py").write_text(BUILT_ON_IMPORT)
    command = [sys.executable, "-m", "pytest", "-q"]
    done = subprocess.run(
        command, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True
    )
    assert "3 passed" in done.stdout, done.stdout + done.stderr


def test_loading_the_plugin_imports_neither_langchain_nor_django():
    code = "import sys, tracer.testing.plugin; print({'langchain', 'django'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_finding_fails_with_its_fix_unless_it_is_ignored(tracer_runs):
    limit = before_model(lambda state, runtime: {"jump_to": "end"}, name="limit")
    create_agent(script(), middleware=[limit]).invoke(ask("Hello"))
    assert (tracer_runs.jumps(), tracer_runs.calls()) == ([], ["large"])
    with pytest.raises(AssertionError, match=r"jump_ignored: limit.*\n  Fix: .*can_jump_to"):
        tracer_runs.assert_no_findings()
    tracer_runs.assert_no_findings(ignore=["jump_ignored", "slow_hook"])


def test_a_leak_fails_without_printing_the_value(tracer_runs):
    model = script(calls("lookup", {"query": "al@corp.example"}), "Done.")
    create_agent(model, [lookup], middleware=[PIIMiddleware("email")]).invoke(
        ask("I am al@corp.example")
    )
    with pytest.raises(AssertionError, match=r"‹email 1›.*reached.*lookup") as failure:
        tracer_runs.assert_no_leak(unredacted=False)
    assert "al@corp" not in str(failure.value)
    assert "redaction_leak" in [each.code for each in tracer_runs.findings()]


def test_a_stack_that_redacts_nothing_does_not_pass_as_leak_free(tracer_runs):
    create_agent(script()).invoke(ask("I am al@corp.example"))
    with pytest.raises(AssertionError, match="Nothing redacted ‹email 1›"):
        tracer_runs.assert_no_leak()
    tracer_runs.assert_no_leak(unredacted=False)


def test_nothing_passes_for_want_of_a_run_or_by_a_misspelling(tracer_runs):
    for check in (tracer_runs.assert_no_findings, tracer_runs.assert_no_leak, tracer_runs.jumps):
        with pytest.raises(AssertionError, match="recorded no run"):
            check()
    create_agent(script()).invoke(ask("Hello"))
    for check in (tracer_runs.hooks, tracer_runs.changes, tracer_runs.assert_no_findings):
        with pytest.raises(ValueError, match=r'There is no \w+ "typo"'):
            check("typo")
