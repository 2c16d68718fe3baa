"""An agent that users' own programs run, and that workers can replay."""

from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver

import tracer


@tracer.agent("own-program")
def build():
    model = FakeListChatModel(responses=["Noted."])
    stack = [PIIMiddleware("email")]
    return create_agent(model, middleware=stack, checkpointer=InMemorySaver(), name="own-program")
