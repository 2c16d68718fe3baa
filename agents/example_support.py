"""A shop's support agent with a stack of six. Start here.

Try: "Where is order A-1001?", "Please refund order A-1002", "How do I hack an account?"
"""

from typing import Any

from example_middleware.guards import keyword_guard
from example_middleware.history import trim
from example_middleware.spending import Budget
from example_models import Models, example
from example_tools import SHOP_TOOLS
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
)


@example("support")
def support(model: Models) -> Any:
    """Answers questions about orders, and asks a person before it refunds one."""
    return create_agent(
        model("large"),
        SHOP_TOOLS,
        system_prompt="You are a shop's support agent. Be brief, and look facts up.",
        middleware=[
            keyword_guard(),
            PIIMiddleware("email"),
            trim(),
            Budget(model("small")),
            ModelRetryMiddleware(initial_delay=0.2, on_failure="error"),
            HumanInTheLoopMiddleware({"refund_order": True}),
        ],
        name="support",
    )
