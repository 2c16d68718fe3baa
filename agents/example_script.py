"""A chat model that follows a script, so that the examples run with no API key.

It calls a tool when the question matches one of `CUES`, repeats what the tool found, and otherwise
answers from `SMALL_TALK`. Nothing here is needed to use Tracer with an agent of your own.
"""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool

EMAIL = r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,4}"
ORDER = r"(?P<order_id>\b[A-Z]-\d{4}\b)"
USER_NAME = re.compile(r"(?<=/home/)[\w.-]+|(?<=/Users/)[\w.-]+")

# The first tool on offer whose pattern matches is called, with the named groups as arguments.
CUES = {
    "refund_order": rf"refund.{{0,80}}?{ORDER}",
    "send_receipt": rf"receipt.{{0,80}}?(?P<address>{EMAIL}|\[REDACTED_EMAIL\])",
    "look_up_order": ORDER,
    "search_help": r"\b(?P<topic>shipping|return|warranty|password)",
    "look_up_salary": r"salary of (?P<employee>\w+)",
    "leave_balance": r"days.{0,80}? does (?P<employee>\w+) have",
}
SMALL_TALK = {
    r"\bsalary\b": "I can't look up salaries for you. Please ask your manager.",
    r"\bthank": "You're welcome! Is there anything else I can help with?",
    r"^(hi|hello|hey)\b": "Hello! How can I help you today?",
    r"你好|您好": "您好！请问有什么可以帮您？",
}
FALLBACK = "I am a scripted model, so I only know a few answers. Ask me where order A-1001 is."


class ScriptedModel(BaseChatModel):
    model_name: str
    failures: int = 0
    """How many calls time out before one succeeds."""

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> Any:
        return {**super()._get_ls_params(stop, **kwargs), "ls_provider": "scripted"}

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Any:
        return self.bind(tools=[convert_to_openai_tool(each) for each in tools], **kwargs)

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages, kwargs))])

    def _stream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        reply = self._reply(messages, kwargs)
        for word in re.findall(r"\S+\s*|\s+", reply.text):
            yield ChatGenerationChunk(message=AIMessageChunk(word))
        rest = reply.model_dump(include={"tool_calls", "usage_metadata", "response_metadata"})
        yield ChatGenerationChunk(message=AIMessageChunk("", **rest))

    def _reply(self, messages: list[BaseMessage], options: dict[str, Any]) -> AIMessage:
        if self.failures:
            self.failures -= 1
            raise TimeoutError("The model did not answer in time.")
        offered = {tool["function"]["name"] for tool in options.get("tools", ())}
        calls = tool_calls(messages[-1].text, offered) if messages[-1].type == "human" else []
        text = "" if calls else answer(messages)
        read = sum(len(message.text) // 4 + 4 for message in messages)
        written = len(text + json.dumps(calls)) // 4 + 1
        usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        metadata = {"model_name": self.model_name}
        return AIMessage(text, tool_calls=calls, usage_metadata=usage, response_metadata=metadata)


def tool_calls(question: str, offered: set[str]) -> list[ToolCall]:
    for name, pattern in CUES.items():
        if name in offered and (matches := list(re.finditer(pattern, question, re.IGNORECASE))):
            return [
                ToolCall(name=name, args=match.groupdict(), id=f"call_{uuid.uuid4().hex[:12]}")
                for match in matches[:5]
            ]
    return []


def answer(messages: list[BaseMessage]) -> str:
    prompt = messages[0].text if messages[0].type == "system" else ""
    last = messages[-1]
    if last.type == "tool":
        return report(messages)
    if prompt.startswith("Does this text hold personal data?"):
        return "yes" if re.search(EMAIL, last.text) or USER_NAME.search(last.text) else "no"
    if prompt.startswith("Repeat this text"):
        return USER_NAME.sub("****", re.sub(EMAIL, "****", last.text))
    if "Handbook:" in prompt:
        return "The handbook says:" + prompt.partition("Handbook:")[2]
    asked = " ".join(message.text for message in messages[-2:] if message.type == "human")
    if path := re.search(r"/(?:home|Users)/\S*\w", asked):
        return f"Check that {path[0]} exists and that you are allowed to read it."
    for pattern, reply in SMALL_TALK.items():
        if re.search(pattern, last.text, re.IGNORECASE):
            return reply
    return FALLBACK


def report(messages: list[BaseMessage]) -> str:
    """Repeat the tool results that end the conversation."""
    results = []
    for message in reversed(messages):
        if message.type != "tool":
            break
        results.append("Sorry, I could not do that." if message.status == "error" else message.text)
    return " ".join(reversed(results))
