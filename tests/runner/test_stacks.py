"""The catalogue's forms, and editing, saving and copying out a stack."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pytest
from langchain.agents import middleware as lc
from langchain_core.decisions.base import BaseDecisionModel
from langchain_core.language_models import BaseChatModel

import tracer
from tests.support.script import lookup, script
from tracer.errors import InvalidError, NotFoundError, TooLargeError
from tracer.runner import catalog, checking, saved_stacks, stacks
from tracer.runner.stacks import Edit
from tracer.runner.worker import building

if TYPE_CHECKING:
    from logging import Logger

ARGUMENTS = {
    "AutoModeMiddleware": {"tools": ["lookup"], "classifier": "judge"},
    "ContextEditingMiddleware": {"edits": [{"trigger": 10, "keep": 1}]},
    "HumanInTheLoopMiddleware": {"interrupt_on": {"a": True, "b": {"allowed_decisions": ["edit"]}}},
    "LLMToolEmulator": {"model": "small", "tools": ["lookup"]},
    "LLMToolSelectorMiddleware": {"model": "small", "max_tools": 2},
    "ModelCallLimitMiddleware": {"run_limit": 2},
    "ModelFallbackMiddleware": {"first_model": "small", "additional_models": ["small"]},
    "ModelRefusalMiddleware": {},
    "ModelRetryMiddleware": {"max_retries": 1, "on_failure": "error"},
    "ModelRouterMiddleware": {
        "choices": {name: {"model": "small", "criteria": name} for name in ("easy", "hard")},
        "instructions": "Choose.",
        "classifier": "judge",
    },
    "PIIMiddleware": {"pii_type": "badge", "detector": r"B-\d+", "strategy": "hash"},
    "ProviderToolSearchMiddleware": {"searchable_tools": ["lookup"]},
    "SummarizationMiddleware": {
        "model": "small",
        "trigger": ["tokens", 9],
        "keep": ["messages", 2],
    },
    "TodoListMiddleware": {},
    "ToolCallLimitMiddleware": {"tool_name": "lookup", "thread_limit": 3},
    "ToolErrorMiddleware": {"on_error": "It's broken."},
    "ToolRetryMiddleware": {"tools": ["lookup"], "initial_delay": 0},
    "ToolSearchMiddleware": {"loading": "dispatch"},
}


class Judge(BaseDecisionModel):
    _provider = _llm_type = "judge"

    def _classify(self, request, **options):
        raise NotImplementedError


def small():
    return script(name="small")


def judge():
    return Judge.model_construct()


def named(name):
    return lc.before_model(name=name)(lambda state, runtime: None)


@pytest.fixture
def own(desk):
    tracer.model("small")(small)
    tracer.model("judge")(judge)
    desk.agent(script(), [lookup], [named("a"), named("b"), named("c")])
    return stacks.own("agent")


def edit(stack, /, **changes):
    return stacks.edited(stack, Edit(**changes))


def test_every_built_in_is_offered_but_those_that_reach_the_host(own):
    exported = (getattr(lc, name) for name in lc.__all__)
    classes = {each for each in exported if isinstance(each, type)} - {lc.AgentMiddleware}
    names = {each.__name__ for each in classes if issubclass(each, lc.AgentMiddleware)}
    withheld = {"ShellToolMiddleware", "FilesystemFileSearchMiddleware"}
    assert {each.name for each in catalog.offers()} == names - withheld == set(ARGUMENTS)
    assert catalog.load_errors() == []


@pytest.mark.filterwarnings("ignore:.*is in beta")
def test_every_built_in_builds_from_json_and_from_the_python_that_is_copied_out(own):
    stack = edit(own, add=[f"{name}={json.dumps(given)}" for name, given in ARGUMENTS.items()])
    plan = building.blueprint(building.build("agent", stack))
    assert [each.name for each in plan.middleware] == stack.names

    source = stacks.as_python(stack).replace(f"from {__name__} import judge, small", "")
    names = {"middleware": plan.middleware[:3], "small": small, "judge": judge}
    exec(source, names)
    pasted = building.blueprint(building.create_agent(script(), middleware=names["middleware"]))
    for each in (plan, pasted):
        assert each.middleware[-3].on_error(OSError(), None) == "It's broken."
        del each.middleware_arguments["ToolErrorMiddleware"]
    assert pasted.middleware_arguments == plan.middleware_arguments
    assert pasted.code.stack == plan.code.stack


def test_a_form_follows_the_signature_and_leaves_out_paths_and_code(own, desk):
    @tracer.middleware("Budget")
    def budget(
        limit: int,
        cheap: str | BaseChatModel | None = None,
        unit: Literal["calls", "tokens"] = "calls",
        words=("a",),
        log: Logger | None = None,
        file: Path = Path("budget.log"),
    ):
        """Spend less.

        Args:
            limit: How many,
                at most.
        """
        return named("spend")

    @tracer.middleware("files")
    def files(root: Path):
        raise NotImplementedError

    desk.publish()
    offer = catalog.offers("agent")[0]
    fields = offer.schema["properties"]
    assert (offer.description, offer.hooks) == ("Spend less.", ("before_model",))
    assert (list(fields), offer.schema["required"]) == (
        ["limit", "cheap", "unit", "words"],
        ["limit"],
    )
    assert fields["limit"] == {"type": "integer", "description": "How many, at most."}
    assert [each.get("enum") for each in fields["cheap"]["anyOf"]] == [["large", "small"], None]
    assert edit(own, add=['budget = {"limit": 1}']).names[-1] == "spend"
    assert [each.source for each in catalog.load_errors()] == ["middleware files"]


def test_a_name_that_depends_on_an_argument_is_foreseen(own, desk):
    @tracer.middleware("hide")
    def hide(kind="email"):
        return lc.PIIMiddleware(kind)

    @tracer.middleware("guard")
    def guard(word="guard"):
        return named("guard")

    desk.publish()
    stack = edit(own, add=["hide", 'hide={"kind": "ip"}', 'guard={"word": "x"}'])
    assert stack.names[3:] == ["PIIMiddleware[email]", "PIIMiddleware[ip]", "guard"]


@pytest.mark.parametrize(
    ("added", "field"),
    [
        ("ShellToolMiddleware", ""),
        ("os.system", ""),
        ("a", ""),
        ("PIIMiddleware", ".pii_type"),
        ('PIIMiddleware={"pii_type": "badge"}', ".pii_type"),
        ('PIIMiddleware={"pii_type": "badge", "detector": "("}', ".detector"),
        ('PIIMiddleware={"pii_type": "email", "strategy": "burn"}', ".strategy"),
        ('PIIMiddleware={"pii_type": "email", "stratgy": "mask"}', ".stratgy"),
        ("ModelCallLimitMiddleware", ".run_limit"),
        ('ModelRetryMiddleware={"max_retries": -1}', ".max_retries"),
        ('ModelRetryMiddleware={"initial_delay": NaN}', ".initial_delay"),
        ('ModelRetryMiddleware={"max_retries": "\\ud800"}', ".max_retries"),
        ('ToolCallLimitMiddleware={"run_limit": 5, "thread_limit": 2}', ".run_limit"),
        ('ModelFallbackMiddleware={"first_model": "openai:gpt-4o"}', ".first_model"),
        ('ModelFallbackMiddleware={"first_model": "judge"}', ".first_model"),
        ('SummarizationMiddleware={"model": "small", "summarizer": "openai:x"}', ".summarizer"),
        ('SummarizationMiddleware={"model": "small", "keep": ["messages", 0]}', ".keep"),
    ],
)
def test_a_bad_entry_is_refused_beside_its_field(own, added, field):
    with pytest.raises(InvalidError) as refusal:
        edit(own, add=[added])
    assert list(refusal.value.fields) == [f"entries.3{field}"]


def test_edits_remove_add_and_reorder_by_name_as_people_type_it(own):
    email = 'PIIMiddleware={"pii_type": "email"}'
    assert edit(own, without=[" B "]).names == ["a", "c"]
    assert edit(own, order=["c", " a", ""]).names == ["c", "b", "a"]
    assert edit(own, without=["a"], add=["a"]).names == ["b", "c", "a"]
    assert edit(own, add=[email], order=["PIIMiddleware", "a"]).names[0] == "PIIMiddleware[email]"
    assert edit(own, model="Small").model == "small"
    assert edit(own) == own


def test_bad_edits_name_what_there_is(own):
    for changes, message in [
        ({"without": ["d"]}, "It has: a, b, c"),
        ({"order": ["a", "a"]}, "twice"),
        ({"add": ["PIIMiddleware={email}"]}, "must be JSON"),
        ({"add": ["PIIMiddleware=[]"]}, "JSON object"),
        ({"model": "openai:gpt-4o"}, "Choose among: large, small"),
    ]:
        with pytest.raises(InvalidError, match=message):
            edit(own, **changes)
    with pytest.raises(TooLargeError):
        edit(own, add=["a"] * 1000)


def test_saving_makes_a_version_only_when_the_stack_changed(own):
    first = saved_stacks.save("lean", edit(own, without=["a"]), "ann")
    assert saved_stacks.save(" Lean ", first, "bob") == first
    second = saved_stacks.save("lean", edit(first, without=["b"]), "bob")
    assert (saved_stacks.get("LEAN"), saved_stacks.get("lean@1")) == (second, first)
    assert [(each.stack.label, each.author) for each in saved_stacks.latest()] == [
        ("lean@2", "bob")
    ]
    assert edit(own, stack="lean").label == "lean@2"
    assert edit(own, stack="lean", add=["a"]).label == ""
    with pytest.raises(NotFoundError, match="1 to 2"):
        saved_stacks.get("lean@3")
    with pytest.raises(InvalidError):
        saved_stacks.save("a/b", own, "ann")
    saved_stacks.delete("lean")
    assert saved_stacks.latest() == []


@pytest.mark.parametrize("text", ["NaN", "Infinity"])
def test_a_number_that_json_lacks_is_not_taken_for_null(text):
    schema = {"properties": {"limit": {"type": ["integer", "null"]}}}
    assert text in checking.problems(schema, {"limit": json.loads(text)})["limit"]
