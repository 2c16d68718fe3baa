"""Guards: hooks that end a run early, or change a message before the model reads it."""

import re
from typing import Any

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    Runtime,
    before_agent,
    before_model,
    hook_config,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage

import tracer

DETECT_PROMPT = "Does this text hold personal data? Answer yes or no."
MASK_PROMPT = "Repeat this text exactly, with **** in place of any personal data."


@tracer.middleware("keyword_guard")
def keyword_guard(words: tuple[str, ...] = ("hack", "malware", "exploit")) -> AgentMiddleware:
    """Refuse a message that has one of these words, without calling the model."""
    banned = [re.compile(rf"\b{re.escape(word)}\b", re.IGNORECASE) for word in words]

    # A jump takes effect only where `can_jump_to` declares it.
    @before_agent(can_jump_to=["end"], name="keyword_guard")
    def guard(state: AgentState, runtime: Runtime) -> dict[str, Any] | None:
        if any(word.search(state["messages"][-1].text) for word in banned):
            return {"messages": [AIMessage("Sorry, I can't help with that.")], "jump_to": "end"}
        return None

    return guard


@tracer.middleware("loop_guard")
def loop_guard(rounds: int = 4) -> AgentMiddleware:
    """End a run in which the model has asked for tools this many times."""

    @before_model(can_jump_to=["end"], name="loop_guard")
    def guard(state: AgentState, runtime: Runtime) -> dict[str, Any] | None:
        messages = state["messages"]
        asked = max((at for at, each in enumerate(messages) if each.type == "human"), default=0)
        if sum(each.type == "ai" for each in messages[asked:]) < rounds:
            return None
        return {"messages": [AIMessage("I am going in circles, so I stopped.")], "jump_to": "end"}

    return guard


class PersonalDataBlock(AgentMiddleware):
    """Ask a model whether the message holds personal data, and refuse it if so."""

    def __init__(self, judge: BaseChatModel) -> None:
        self.judge = judge

    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: AgentState, runtime: Runtime) -> dict[str, Any] | None:
        message = state["messages"][-1]
        verdict = self.judge.invoke([SystemMessage(DETECT_PROMPT), HumanMessage(message.text)])
        if not verdict.text.strip().lower().startswith("yes"):
            return None
        # Left in the history, the message would reach the model with the next one.
        refusal = AIMessage("Please ask again without personal data.")
        return {"messages": [RemoveMessage(message.id), refusal], "jump_to": "end"}


class PersonalDataMask(AgentMiddleware):
    """Have a model mask the personal data in the message."""

    def __init__(self, masker: BaseChatModel) -> None:
        self.masker = masker

    def before_agent(self, state: AgentState, runtime: Runtime) -> dict[str, Any] | None:
        message = state["messages"][-1]
        masked = self.masker.invoke([SystemMessage(MASK_PROMPT), HumanMessage(message.text)]).text
        # With the same id, the masked message replaces the original.
        return (
            None if masked == message.text else {"messages": [HumanMessage(masked, id=message.id)]}
        )
