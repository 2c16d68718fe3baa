"""Runs a real agent with a given stack, and hands back what was recorded."""

from contextlib import suppress

from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from tests.support.script import ask, lookup, script
from tracer.analysis.findings import find
from tracer.capture.local import record


def play(stack, *replies, turns=("Hello",), tools=(lookup,), fails=(), stream=None, **options):
    """One thread's runs. A turn is the user's text, a whole input, or a `resume`."""
    model = options.pop("model", None) or script(*replies)
    context = options.pop("context", None)
    config = {"configurable": {"thread_id": "1"}, "recursion_limit": options.pop("steps", 500)}
    with record() as taped:
        agent = create_agent(
            model, tools, middleware=stack, checkpointer=InMemorySaver(), **options
        )
        for turn in turns:
            given = ask(turn) if isinstance(turn, str) else turn
            with suppress(fails):
                list(agent.stream(given, config, stream_mode=stream or "values", context=context))
    return taped.runs


def resume(*decisions):
    """Answers HumanInTheLoopMiddleware. A decision is its type, or the whole dictionary."""
    batch = [{"type": each} if isinstance(each, str) else each for each in decisions]
    return Command(resume={"decisions": batch})


def findings(runs):
    """Every run's findings, but for slowness, which depends on the machine."""
    found = [each for place, run in enumerate(runs) for each in find(run, runs[:place])]
    return [each for each in found if each.code != "slow_hook"]


def only(runs, code):
    [finding] = findings(runs)
    assert finding.code == code
    assert finding.fix
    return finding


def spans(run, name=None, kind=None):
    return [s for s in run.spans if name in (None, s.name) and kind in (None, s.kind)]


def retry(name, attempts=3):
    @wrap_model_call(name=name)
    def again(request, handler):
        for _ in range(attempts - 1):
            with suppress(ConnectionError):
                return handler(request)
        return handler(request)

    return again
