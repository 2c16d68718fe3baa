"""The middleware that a stack may add: LangChain's own, and what the operator registered."""

from typing import Annotated, Any, Literal, NotRequired

from langchain.agents import middleware as lc
from langchain.agents.middleware.model_router import ModelChoice
from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    WithJsonSchema,
)
from typing_extensions import TypedDict

from tracer import registry
from tracer.runner.worker.forms import ChatModel, Form, constructed

NAMED_BY = {"PIIMiddleware": "pii_type", "ToolCallLimitMiddleware": "tool_name"}


class _Review(TypedDict):
    allowed_decisions: Annotated[
        list[Literal["approve", "edit", "reject", "respond"]], Field(min_length=1)
    ]
    description: NotRequired[str]


class _Choice(TypedDict):
    model: ChatModel
    criteria: str


class _Clause(TypedDict, total=False):
    messages: PositiveInt
    tokens: PositiveInt
    fraction: Annotated[float, Field(gt=0, le=1)]


_Size = (
    tuple[Literal["messages", "tokens"], PositiveInt]
    | tuple[Literal["fraction"], Annotated[float, Field(gt=0, le=1)]]
)
_Route: Any = constructed(
    Annotated[_Choice, AfterValidator(lambda choice: ModelChoice(**choice))],
    f"{ModelChoice.__module__}.ModelChoice",
)
_Edit: Any = constructed(lc.ClearToolUsesEdit, f"{lc.__name__}.ClearToolUsesEdit")
_ErrorMessage = Annotated[
    str,
    AfterValidator(lambda text: lambda error, request: text),
    WithJsonSchema({"type": "string", "format": "error-message"}),
]
_LIMITS = {"thread_limit": NonNegativeInt | None, "run_limit": NonNegativeInt | None}
_RETRIES = {
    "max_retries": NonNegativeInt,
    "on_failure": Literal["continue", "error"],
    **dict.fromkeys(("backoff_factor", "initial_delay", "max_delay"), NonNegativeFloat),
}

_BUILT_IN = (
    Form(lc.AutoModeMiddleware, {"criteria": None}),
    Form(lc.ContextEditingMiddleware, {"edits": list[_Edit] | None}),
    Form(lc.HumanInTheLoopMiddleware, {"interrupt_on": dict[str, bool | _Review]}),
    Form(lc.LLMToolEmulator, {"model": ChatModel}, required=("model",)),
    Form(lc.LLMToolSelectorMiddleware, {"max_tools": PositiveInt | None}),
    Form(lc.ModelCallLimitMiddleware, _LIMITS),
    Form(lc.ModelFallbackMiddleware),
    Form(lc.ModelRefusalMiddleware),
    Form(lc.ModelRetryMiddleware, _RETRIES),
    Form(lc.ModelRouterMiddleware, {"choices": dict[str, _Route], "instructions": str}),
    Form(lc.PIIMiddleware),
    Form(lc.ProviderToolSearchMiddleware),
    Form(
        lc.SummarizationMiddleware,
        {
            "trigger": _Size | _Clause | list[_Size | _Clause] | None,
            "keep": _Size,
            "summarizer": None,
        },
    ),
    Form(lc.TodoListMiddleware),
    Form(lc.ToolCallLimitMiddleware, _LIMITS),
    Form(lc.ToolErrorMiddleware, {"on_error": _ErrorMessage}, required=("on_error",)),
    Form(lc.ToolRetryMiddleware, _RETRIES),
    Form(lc.ToolSearchMiddleware),
)
BUILT_IN = {form.factory.__name__: form for form in _BUILT_IN}
"""All but the shell and the file search, which reach the host: the operator must offer those."""


def forms() -> dict[str, Form]:
    registered = {name: _form(factory) for name, factory in registry.MIDDLEWARE.items()}
    return registered | {name: form for name, form in BUILT_IN.items() if name not in registered}


def _form(factory: Any) -> Form:
    """A hook's decorator, such as `before_model`, gives a middleware that needs no building."""
    if isinstance(factory, lc.AgentMiddleware):
        return Form(lambda: factory)
    return Form(factory)
