"""A middleware defines a method that is meant as a hook, under a name LangChain never calls."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from rapidfuzz.distance import OSA

from tracer.analysis.checks.contract import Fault
from tracer.recording.agents import HOOKS, Hook, HookCode
from tracer.recording.runs import Recording

# Names from tutorials, older releases and other frameworks.
_MISTAKEN: dict[Hook, str] = {
    "before_agent": "(before|pre)(agent|run|invoke)|on(agent|run)start",
    "before_model": "(before|pre)(model|llm)|on(model|llm)start",
    "wrap_model_call": "(modify|wrap|on)(model|llm)|modifyrequest|dynamicprompt",
    "after_model": "(after|post)(model|llm)|on(model|llm)end",
    "wrap_tool_call": "(before|after|pre|post|modify|wrap|on)tools?(start|end|error)?",
    "after_agent": "(after|post)(agent|run|invoke)|on(agent|run)end",
}


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    agents = {id(agent): agent for agent in (run.agent, *(span.agent for span in run.spans))}
    stack = {each.name: each for agent in agents.values() for each in agent.stack}
    for name, middleware in stack.items():
        for method, code in middleware.other_methods.items():
            if hook := _nearest(method) or (not middleware.hooks and _by_signature(method, code)):
                parameters = "request, handler" if "wrap" in hook else "state, runtime"
                yield Fault(
                    [name],
                    f"{name} defines {method}, which LangChain never calls. "
                    f"The nearest real hook is {hook}.",
                    f"Move the method's work into {hook}(self, {parameters}).",
                    [span for span in run.spans if span.name == name][:1],
                )


@lru_cache(maxsize=1024)
def _nearest(method: str) -> str | None:
    letters = method.lower().replace("_", "")
    spellings = [prefix + hook for hook in HOOKS for prefix in ("", "a")]
    slips, nearest = min((OSA.distance(letters, s.replace("_", "")), s) for s in spellings)
    if slips <= 2:
        plain = nearest if nearest in HOOKS else nearest[1:]
        return plain if OSA.distance(letters, plain.replace("_", "")) == slips else nearest
    for hook, pattern in _MISTAKEN.items():
        suffix = "(calls?|request|response)?(hook|callback)?(async)?"
        if re.fullmatch(f"(a|async)?({pattern}){suffix}", letters):
            return f"a{hook}" if "async" in letters else hook
    return None


def _by_signature(method: str, code: HookCode) -> str | None:
    """In a class with no real hook, a method that takes what a hook takes is meant as one."""
    taken = re.search(r"\(\s*self,\s*(state|request)\b", code.source)
    if taken is None:
        return None
    if taken[1] == "request":
        return "wrap_tool_call" if "tool" in method else "wrap_model_call"
    return "after_model" if re.search("after|post|end|response|output", method) else "before_model"
