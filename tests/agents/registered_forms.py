"""Things registered in each of the ways that people write."""

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, dynamic_prompt
from langchain_core.language_models import FakeListChatModel

import tracer


@tracer.middleware("window")
class Window(AgentMiddleware):
    def __init__(self, first: int = 0, last: int = 10):
        if first < 0:
            raise ValueError("first cannot be negative")
        if first > last:
            raise ValueError("It would be empty")


@tracer.middleware("terse")
@dynamic_prompt
def terse(request):
    return "Be terse."


model = tracer.model("ready-made")(FakeListChatModel(responses=["Hello."]))
tracer.agent("ready-made")(create_agent(model))
