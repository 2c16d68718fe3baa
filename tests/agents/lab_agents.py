"""Small agents in which each middleware has one plain effect, for the tests of the replay lab."""

import subprocess
import time

from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware, before_agent, before_model, dynamic_prompt
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

import tracer


def model():
    return GenericFakeChatModel(messages=iter(lambda: "Noted.", None))


@before_agent(can_jump_to=["end"])
def doorman(state, runtime):
    if "forbidden" in state["messages"][-1].text:
        return {"messages": [AIMessage("Not here.")], "jump_to": "end"}


@before_model
def onlooker(state, runtime):
    return None


@dynamic_prompt
def manners(request):
    return "Be polite." if "please" in request.messages[-1].text else "Be brief."


@before_model
def outreach(state, runtime):
    subprocess.run(["true"], check=True)


@dynamic_prompt
def clock(request):
    return f"It is {time.time_ns()}."


@tracer.agent("lab")
def lab():
    return create_agent(model(), middleware=[doorman, PIIMiddleware("email"), onlooker, manners])


@tracer.agent("lab-outreach")
def lab_outreach():
    return create_agent(model(), middleware=[outreach])


@tracer.agent("lab-clock")
def lab_clock():
    return create_agent(model(), middleware=[clock])
