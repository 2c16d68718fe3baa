"""Records real agents, and compares what they did."""

from langchain.agents import create_agent
from langchain.agents.middleware import before_model, dynamic_prompt
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from tests.support.script import ask, calls, lookup, script
from tracer.analysis.compare.comparison import compare
from tracer.analysis.compare.takes import Take
from tracer.capture.local import record


def looks_up(*queries):
    """A model that looks the queries up at once, and then answers."""

    def reply(messages):
        if messages[-1].type == "tool":
            return "Write to help@shop.example."
        return calls("lookup", *({"query": query} for query in queries or ["orders"]))

    return script(reply)


def thread(*middleware, model=None, texts=("Hello",), tools=(lookup,), **options):
    config = {"configurable": {"thread_id": "1"}}
    with record() as taped:
        agent = create_agent(
            model or looks_up(),
            list(tools),
            middleware=list(middleware),
            checkpointer=InMemorySaver(),
            **options,
        )
        for text in texts:
            try:
                if "__interrupt__" in agent.invoke(ask(text), config):
                    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)
            except RuntimeError:
                continue
    return [
        Take(f"{id(run)}", number, run.status, lambda run=run: run)
        for number, run in enumerate(taped.runs, 1)
    ]


def first_difference(a, b):
    comparison = compare(a, b)
    assert not comparison.identical
    return comparison.first_difference


def appends(name, words):
    def prompt(request):
        return f"{request.system_prompt or ''} {words}"

    prompt.__name__ = name
    return dynamic_prompt(prompt)


@before_model
def idle(state, runtime):
    return None


@before_model
def trim(state, runtime):
    return {"messages": [RemoveMessage(each.id) for each in state["messages"][:-4]]}


@before_model(can_jump_to=["end"])
def guard(state, runtime):
    return {"messages": [{"role": "ai", "content": "No."}], "jump_to": "end"}
