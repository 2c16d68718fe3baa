"""A chat model that answers from a list, and a tool, for tests of real agents."""

import itertools

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

_call_ids = itertools.count(1)


class Script(BaseChatModel):
    """Each reply is text, an AIMessage, an exception to raise, or a function of the messages.

    The last reply repeats. `seen` keeps what each call was sent.
    """

    model_name: str = "large"
    replies: list = Field(default_factory=lambda: ["Done."])
    seen: list = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "script"

    def bind_tools(self, tools, **kwargs):
        return self.bind(tools=[convert_to_openai_tool(each) for each in tools], **kwargs)

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        reply = self.replies[min(len(self.seen), len(self.replies) - 1)]
        self.seen.append(list(messages))
        if callable(reply):
            reply = reply(messages)
        if isinstance(reply, BaseException):
            raise reply
        message = AIMessage(reply) if isinstance(reply, str) else reply.model_copy(deep=True)
        message.usage_metadata = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
        return ChatResult(generations=[ChatGeneration(message=message)])


def script(*replies, name="large"):
    return Script(model_name=name, replies=list(replies or ["Done."]))


def calls(name, *arguments):
    """A reply that calls one tool, once for each dictionary of arguments."""
    requests = [{"name": name, "args": args, "id": f"call-{next(_call_ids)}"} for args in arguments]
    return AIMessage("", tool_calls=requests)


def ask(text):
    return {"messages": [{"role": "user", "content": text}]}


@tool
def lookup(query: str) -> str:
    """Look something up."""
    return f"Found {query}."
