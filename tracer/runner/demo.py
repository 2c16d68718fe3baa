"""Fills an empty dashboard by really running the examples, on the scripted model."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.conf import settings

from tracer.runner import catalog, jobs
from tracer.store.models import Thread

AUTHOR = "demo"
APPROVE = {"type": "approve"}


@dataclass(frozen=True)
class Conversation:
    agent: str
    turns: list[str | dict[str, str]]
    """Each is a message, or a decision on the pause before it."""
    context: dict[str, Any] | None = None


# The run list shows the last of these first.
CONVERSATIONS = [
    Conversation("editor", ["Hello!", "Where is order A-1003?"]),
    Conversation("metered", ["How long does shipping take?"]),
    Conversation("privacy-block", ["My address is dana@example.com, write to me there."]),
    Conversation("hr-assistant", ["How often may I work remotely?", "What is the salary of Sam?"]),
    Conversation(
        "hr-assistant", ["What is the salary of Sam?"], {"name": "Kim", "role": "manager"}
    ),
    Conversation("careless", ["Hello!", "Where is order A-1001?"]),
    Conversation("support", ["I would like a refund for order A-1002.", APPROVE]),
    Conversation("flaky", ["Hello, is anyone there?"]),
    Conversation("leaky", ["I can't open /home/mlopez/invoices/march.pdf"]),
    Conversation("support", ["How do I hack my neighbour's account?"]),
    Conversation("support", ["Please refund order A-1003."]),
    Conversation(
        "support",
        [
            "Hi, this is maria.garcia@example.com. Where is order A-1001?",
            "Can I return it if it is too small?",
            "And where are A-1002 and A-1003?",
        ],
    ),
]


def fill() -> None:
    """One run at a time, so that a person's first message need not queue behind the demo."""
    for conversation in CONVERSATIONS:
        if agent := _scripted_example(conversation.agent):
            _play(agent, conversation)


def _play(agent: str, conversation: Conversation) -> None:
    thread: Thread | None = None
    for turn in conversation.turns:
        if isinstance(turn, str):
            run = jobs.send(agent, turn, thread=thread, context=conversation.context, author=AUTHOR)
            thread = run.thread
        elif thread:
            jobs.resume(thread, turn, AUTHOR)
        while thread and jobs.busy(thread):
            time.sleep(0.05)


def _scripted_example(name: str) -> str | None:
    """Never a real model, and never the user's own agent that has taken an example's name."""
    for agent in catalog.agents():
        files = (code.file for each in agent.code.stack for code in each.hooks.values())
        if (
            agent.name in (name, f"{name}-scripted")
            and {model.provider for model in agent.models} == {"scripted"}
            and any(Path(file).is_relative_to(settings.TRACER_EXAMPLES) for file in files)
        ):
            return agent.name
    return None
