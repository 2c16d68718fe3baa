"""Records, explains and replays LangChain agent middleware.

Importing this loads neither Django nor LangChain.
"""

import sys
from collections.abc import Callable
from typing import Any

from tracer.registry import agent, middleware, model

__all__ = ["agent", "flush", "init", "middleware", "model", "replaying"]

_Processor = Callable[[dict[str, Any]], dict[str, Any]]


def init(
    url: str | None = None,
    token: str | None = None,
    *,
    sample: float = 1.0,
    payloads: bool = True,
    anonymizer: _Processor | None = None,
    hide_inputs: bool | _Processor = False,
    hide_outputs: bool | _Processor = False,
) -> None:
    """Record every agent that `create_agent` builds from now on.

    Args:
        url: The server. Default: `TRACER_URL`, else the local server of `TRACER_DATA`.
        token: Default: `TRACER_TOKEN`, else the local server's.
        sample: The share of threads to record, from 0 to 1. A thread is kept or left out whole.
        payloads: False records names, times and counts only. Such threads cannot be replayed.
        anonymizer: A LangSmith anonymizer, applied to every text before it leaves the process.
        hide_inputs: As for LangSmith's client: True, or a function of each span's inputs.
        hide_outputs: The same, for outputs.
    """
    from tracer.capture.langchain_private import contract

    contract.install()

    from tracer.capture import policy, process, session

    rules = policy.rules_of_options(not payloads or hide_inputs, not payloads or hide_outputs)
    process.start(url, token, session.Options(sample, rules, anonymizer))


def flush(patience: float = 5.0) -> bool:
    """Wait until everything recorded is delivered (True) or spooled (False). Also runs at exit.

    Args:
        patience: How many seconds the server may take over one batch.
    """
    process = sys.modules.get("tracer.capture.process")
    return process is None or bool(process.flush(patience))


def replaying() -> bool:
    """True inside a replay, where a hook may want to skip its side effects."""
    interception = sys.modules.get("tracer.capture.interception")
    return interception is not None and interception.interceptor is not None
