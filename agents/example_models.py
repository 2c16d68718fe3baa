"""The models of the examples: scripted ones, or a real one where TRACER_MODEL names it."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from example_script import ScriptedModel
from langchain_core.language_models import BaseChatModel

import tracer

Models = Callable[[str], BaseChatModel]
"""Makes the `large` or the `small` model."""


def scripted(size: str) -> BaseChatModel:
    return ScriptedModel(model_name=size)


def configured(size: str) -> BaseChatModel:
    """A model at OPENAI_BASE_URL, or the scripted one if none is named."""
    name = setting("TRACER_MODEL")
    if not name:
        return scripted(size)
    from langchain_openai import ChatOpenAI  # It takes a second to import.

    return ChatOpenAI(
        model=(size == "small" and setting("TRACER_SMALL_MODEL")) or name,
        api_key=setting("OPENAI_API_KEY") or "none",  # Local servers need no key.
        max_retries=0,  # Retries are left to middleware, where they can be seen.
        stream_usage=True,
    )


def setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def example(name: str) -> Callable[[Callable[[Models], Any]], Callable[[Models], Any]]:
    """Like `@tracer.agent(name)`, for a function that is given its models.

    Beside an agent on a real model, `NAME-scripted` stays free to run. The demo uses that one.
    """

    def register(build: Callable[[Models], Any]) -> Callable[[Models], Any]:
        tracer.agent(name)(partial(build, configured))
        if setting("TRACER_MODEL"):
            tracer.agent(f"{name}-scripted")(partial(build, scripted))
        return build

    return register


@tracer.model("large")
def large() -> BaseChatModel:
    return configured("large")


@tracer.model("small")
def small() -> BaseChatModel:
    return configured("small")
