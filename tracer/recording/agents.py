"""What a recording says about an agent's code. It holds nothing from any conversation."""

from typing import Literal, get_args

from msgspec import UNSET, Struct, UnsetType

Hook = Literal[
    "before_agent",
    "before_model",
    "wrap_model_call",
    "after_model",
    "wrap_tool_call",
    "after_agent",
]
HOOKS: tuple[Hook, ...] = get_args(Hook)
WRAP_HOOKS: tuple[Hook, ...] = ("wrap_model_call", "wrap_tool_call")
NODE_HOOKS: tuple[Hook, ...] = tuple(hook for hook in HOOKS if hook not in WRAP_HOOKS)


class HookCode(Struct, frozen=True):
    file: str = ""
    line: int = 0
    source: str = ""
    can_jump_to: tuple[str, ...] = ()
    sync: bool = True
    """False where only the async form is defined."""
    returns_slice: bool | UnsetType = UNSET
    """The source of a node hook, or of its helpers, returns a slice of a list as its messages.

    Unset, it is not encoded, so an export without it keeps its agents' digests.
    """


class MiddlewareCode(Struct, frozen=True):
    name: str
    type: str = ""
    """The class, as `module.Name`. For people: nothing is imported by it."""
    hooks: dict[Hook, HookCode] = {}
    other_methods: dict[str, HookCode] = {}
    """Public methods that are not hooks and that the class never mentions itself."""
    fingerprint: str = ""
    """Changes when the source of the class or of its hooks does."""


class AgentCode(Struct, frozen=True):
    name: str
    model: str = ""
    tools: tuple[str, ...] = ()
    stack: tuple[MiddlewareCode, ...] = ()

    def middleware(self, name: str) -> MiddlewareCode | None:
        return next((each for each in self.stack if each.name == name), None)

    def order(self, hook: Hook) -> list[str]:
        """The middleware that have this hook, in the order that LangChain enters them."""
        names = [each.name for each in self.stack if hook in each.hooks]
        return names[::-1] if hook.startswith("after_") else names
