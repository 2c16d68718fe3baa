"""Each of LangChain's own middleware does its job, and is recorded and explained."""

import pytest
from deepagents import create_deep_agent
from langchain.agents import middleware as mw
from langchain_core.decisions import BaseDecisionModel, ClassifierResponse
from langchain_core.messages import AIMessage
from langchain_core.tools import tool

from tests.support.openai_server import OpenAIServer
from tests.support.played import findings, play, resume, spans
from tests.support.script import ask, calls, lookup, script
from tracer.analysis.blame import blame
from tracer.analysis.changes import chips
from tracer.analysis.conversation import conversation
from tracer.analysis.nesting import layers
from tracer.analysis.summary import summarize
from tracer.capture.local import record

pytestmark = pytest.mark.filterwarnings("ignore::langchain_core._api.LangChainBetaWarning")

DOWN = ConnectionError("down")
LOOKUP = calls("lookup", {"query": "a"}), "Done."
CASES = {}


def covers(middleware, *expected):
    """Register a function that runs it, with chips, callees or outcomes that must then show."""

    def register(run):
        CASES[middleware.__name__] = run, set(expected)

    return register


class Decider(BaseDecisionModel):
    model: str = "decider"
    answer: dict

    @property
    def _provider(self):
        return "scripted"

    def _classify(self, state, questions):
        return ClassifierResponse(model=self.model, answers=dict.fromkeys(questions, self.answer))


@tool
def flaky() -> str:
    """Fail every time."""
    raise DOWN


@covers(mw.AutoModeMiddleware, "short-circuit", "calls decider")
def _(folder):
    risky = Decider(answer={"type": "noul", "noul": 0.9})
    return play([mw.AutoModeMiddleware(tools=["lookup"], classifier=risky)], *LOOKUP)


@covers(mw.ContextEditingMiddleware, "1 message edited")
def _(folder):
    return play(
        [mw.ContextEditingMiddleware(edits=[mw.ClearToolUsesEdit(trigger=1, keep=0)])], *LOOKUP
    )


@covers(mw.FilesystemFileSearchMiddleware, "tool glob_search")
def _(folder):
    search = mw.FilesystemFileSearchMiddleware(root_path=str(folder))
    return play([search], calls("glob_search", {"pattern": "*"}), "Done.")


@covers(mw.HumanInTheLoopMiddleware, "Waiting for approval", "tool arguments")
def _(folder):
    edit = {"type": "edit", "edited_action": {"name": "lookup", "args": {"query": "b"}}}
    return play(
        [mw.HumanInTheLoopMiddleware({"lookup": True})], *LOOKUP, turns=["Go", resume(edit)]
    )


@covers(mw.LLMToolEmulator, "short-circuit", "calls small")
def _(folder):
    return play([mw.LLMToolEmulator(model=script("Made up.", name="small"))], *LOOKUP)


@covers(mw.LLMToolSelectorMiddleware, "−1 tool", "calls small")
def _(folder):
    selector = script(calls("ToolSelectionResponse", {"tools": ["lookup"]}), name="small")
    return play([mw.LLMToolSelectorMiddleware(model=selector)], tools=[lookup, flaky])


@covers(mw.ModelCallLimitMiddleware, "Stopped by ModelCallLimitMiddleware", "jump to end")
def _(folder):
    return play([mw.ModelCallLimitMiddleware(run_limit=1)], *LOOKUP)


@covers(mw.ModelFallbackMiddleware, "2 attempts", "model → small")
def _(folder):
    return play([mw.ModelFallbackMiddleware(script(name="small"))], DOWN)


@covers(mw.ModelRefusalMiddleware, "Failed in ModelRefusalMiddleware: ModelRefusalError")
def _(folder):
    refusal = AIMessage(content_blocks=[{"type": "refusal", "refusal": "No."}])
    return play([mw.ModelRefusalMiddleware()], refusal, fails=Exception)


@covers(mw.ModelRetryMiddleware, "3 attempts", "Recovered after 2 failures")
def _(folder):
    return play([mw.ModelRetryMiddleware(initial_delay=0)], DOWN, DOWN, "Done.")


@covers(mw.ModelRouterMiddleware, "model → small", "model_route", "calls decider")
def _(folder):
    answer = {"type": "choice", "choice": "easy", "probabilities": {"easy": 1}, "confidence": 1}
    choices = {
        name: mw.ModelChoice(script(name=size), name)
        for name, size in (("easy", "small"), ("hard", "large"))
    }
    return play(
        [
            mw.ModelRouterMiddleware(
                choices=choices, instructions="Pick.", classifier=Decider(answer=answer)
            )
        ]
    )


@covers(mw.PIIMiddleware, "1 message edited")
def _(folder):
    return play(
        [mw.PIIMiddleware("email", apply_to_output=True)],
        "Ask bo@corp.example",
        turns=["I am al@corp.example"],
    )


@covers(mw.ProviderToolSearchMiddleware, "+1 tool")
def _(folder):
    with OpenAIServer("Done.") as server:
        return play(
            [mw.ProviderToolSearchMiddleware(searchable_tools=["lookup"])],
            model=server.model(),
            fails=Exception,
        )


@covers(mw.ShellToolMiddleware, "tool shell")
def _(folder):
    return play([mw.ShellToolMiddleware(folder)], calls("shell", {"command": "echo hi"}), "Done.")


@covers(mw.SummarizationMiddleware, "−2 messages", "+1 message", "calls small")
def _(folder):
    summariser = mw.SummarizationMiddleware(
        script("Greetings.", name="small"), trigger=("messages", 3), keep=("messages", 1)
    )
    return play([summariser], turns=["One", "Two"])


@covers(mw.TodoListMiddleware, "system prompt", "tool write_todos")
def _(folder):
    todos = {"todos": [{"content": "Reply", "status": "pending"}]}
    return play([mw.TodoListMiddleware()], calls("write_todos", todos), "Done.")


@covers(mw.ToolCallLimitMiddleware, "jump to end")
def _(folder):
    return play([mw.ToolCallLimitMiddleware(run_limit=0, exit_behavior="end")], *LOOKUP)


@covers(mw.ToolErrorMiddleware, "error caught")
def _(folder):
    handled = mw.ToolErrorMiddleware(on_error=lambda error, request: "It failed.")
    return play([handled], calls("flaky", {}), "Sorry.", tools=[flaky])


@covers(mw.ToolRetryMiddleware, "3 attempts", "error caught")
def _(folder):
    return play(
        [mw.ToolRetryMiddleware(initial_delay=0)], calls("flaky", {}), "Sorry.", tools=[flaky]
    )


@covers(mw.ToolSearchMiddleware, "−1 tool", "tool tool_search")
def _(folder):
    search = mw.ToolSearchMiddleware(searchable_tools=["lookup"])
    return play([search], calls("tool_search", {"query": "look up"}), "Done.")


def test_every_middleware_that_langchain_exports_has_a_case():
    classes = [each for name in mw.__all__ if isinstance(each := getattr(mw, name), type)]
    exported = {each.__name__ for each in classes if issubclass(each, mw.AgentMiddleware)}
    assert exported - {"AgentMiddleware"} == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_a_builtin_is_explained_and_raises_no_finding(name, tmp_path):
    run_it, expected = CASES[name]
    runs = run_it(tmp_path)
    shown = {summarize(run).outcome for run in runs}
    for span in (span for run in runs for span in run.spans):
        if span.name.startswith(name):
            shown.update(chips(span))
        elif span.caller:
            assert span.caller.name.startswith(name)
            shown.add(f"calls {span.name}")
        elif span.kind == "tool" and span.status == "ok":
            shown.add(f"tool {span.name}")
    assert expected <= shown
    assert findings(runs) == []
    standing = [entry.message.text for entry in conversation(runs) if not entry.removed]
    assert standing == [message.text for message in runs[-1].state_after.messages]


def test_a_deep_agents_files_and_sub_agent_are_explained():
    write = calls("write_file", {"file_path": "/plan.md", "content": "Plan"})
    task = calls("task", {"description": "Research", "subagent_type": "general-purpose"})
    with record() as taped:
        create_deep_agent(script(write, task, "Found it.", "Done.")).invoke(ask("Go"))
    [run] = taped.runs
    assert chips(spans(run, "write_file")[0]) == ["files"]
    inside = list(spans(run, "task", "tool")[0].walk())[1:]
    assert "FilesystemMiddleware" in {span.name for span in inside}
    [call] = [span for span in inside if span.kind == "model"]
    assert all(hook in inside for hook, _ in layers(call))
    assert [entry.message.text for entry in blame([run], call).messages] == ["Research"]
    assert [entry.message.role for entry in conversation([run])] == [
        "human",
        *["ai", "tool"] * 2,
        "ai",
    ]
    assert (summarize(run).outcome, summarize(run).model_calls) == ("Answered", 4)
    assert findings([run]) == []
