"""Small agents that between them use the rest of `example_middleware`."""

from typing import Any

from example_middleware.guards import PersonalDataBlock, PersonalDataMask
from example_middleware.history import trim
from example_middleware.observing import CallCounter, Logging, RiskScore, progress, timing
from example_middleware.replies import disclaimer, reword
from example_middleware.retrying import Retry
from example_middleware.spending import UsageTracker, cost_cap
from example_models import Models, example
from example_tools import SHOP_TOOLS
from langchain.agents import create_agent


@example("metered")
def metered(model: Models) -> Any:
    """Logs, times and counts its calls, and stops when a thread has cost too much."""
    stack = [Logging(), RiskScore(), cost_cap(), CallCounter(), UsageTracker()]
    stack += [timing(), Retry(), progress()]
    return create_agent(model("large"), SHOP_TOOLS, middleware=stack, name="metered")


@example("editor")
def editor(model: Models) -> Any:
    """Keeps a short memory, rewords its replies and adds a disclaimer."""
    stack = [trim(keep=4, keep_first=False), disclaimer(), reword()]
    return create_agent(model("large"), SHOP_TOOLS, middleware=stack, name="editor")


@example("privacy-block")
def privacy_block(model: Models) -> Any:
    """Refuses a message in which a second model sees personal data."""
    stack = [PersonalDataBlock(model("small"))]
    return create_agent(model("large"), middleware=stack, name="privacy-block")


@example("privacy-mask")
def privacy_mask(model: Models) -> Any:
    """Has a second model mask personal data before the first one sees it."""
    stack = [PersonalDataMask(model("small"))]
    return create_agent(model("large"), middleware=stack, name="privacy-mask")
