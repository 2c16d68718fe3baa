"""The fields of each kind of snapshot, read from live objects. `recording.events` lists them."""

import traceback
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from langchain.agents.middleware import ExtendedModelResponse, ModelResponse
from langchain_core.messages import BaseMessage, SystemMessage
from langgraph.types import Command

from tracer.capture.convert import as_messages, class_name, is_empty
from tracer.capture.credentials import without_credentials
from tracer.capture.facts import model_facts, tool_facts
from tracer.capture.langchain_private.names import updates_of
from tracer.capture.memory import MESSAGE_LISTS, Readers
from tracer.recording.values import Message

Fields = dict[str, Any]
JUMP = "jump_to"
_in_state = lru_cache(maxsize=1024)("state.{}".format)
_OWN_CODE = str(Path(__file__).parent)


def keys_of(values: Any) -> Fields:
    """A state's own dictionary, not a copy."""
    return values if isinstance(values, dict) else getattr(values, "__dict__", {})


def state(values: Fields) -> Fields:
    return {key: values[key] for key in values if key != JUMP} if JUMP in values else values


def update(value: Any, prefix: str = "") -> Fields:
    """What a node hook returned, a `Command` writes, or a run was given."""
    if value is None:
        return {}
    if isinstance(value, Command):
        pairs: Iterable[tuple[Any, Any]] = updates_of(value)
    elif isinstance(value, Mapping):
        pairs = value.items()
    else:
        return {"value": value}
    return {
        f"{prefix}{key}": as_messages(item) if key == "messages" else item for key, item in pairs
    }


def run_input(value: Any) -> Fields:
    if isinstance(value, Command):
        return present(resume=value.resume, goto=value.goto) | update(value, "update.")
    return update(value)


def request_parts(request: Any) -> Fields:
    """A request's attributes now. Rebinding one later is no change in place: it ends with it."""
    values = state(keys_of(request.state))
    return {**vars(request), "state": {_in_state(key): values[key] for key in values}}


def model_request(parts: Fields) -> Fields:
    fields = _model_fields(
        parts["model"], parts["system_message"], parts["messages"], parts["tools"]
    )
    if parts["tool_choice"] is not None:
        fields["tool_choice"] = parts["tool_choice"]
    if parts["response_format"] is not None:
        fields["response_format"] = parts["response_format"]
    if parts["model_settings"]:
        fields["settings"] = parts["model_settings"]
    return {**fields, **parts["state"]}


def model_response(response: Any) -> Fields:
    if isinstance(response, ExtendedModelResponse):
        return model_response(response.model_response) | update(response.command, "update.")
    if isinstance(response, ModelResponse):
        return present(messages=response.result, structured_response=response.structured_response)
    return {"messages": [response]} if isinstance(response, BaseMessage) else {"value": response}


def tool_call(call: Mapping[str, Any], tool: Any) -> Fields:
    """LangGraph runs the request's tool, whatever name the call has."""
    fields = {"name": call.get("name"), "args": call.get("args"), "id": call.get("id")}
    if not all(fields.values()):
        fields = present(**fields)
    if tool is not None and tool.name != call.get("name"):
        fields["tool"] = tool.name
    return fields


def tool_request(parts: Fields) -> Fields:
    return {**tool_call(parts["tool_call"], parts["tool"]), **parts["state"]}


def tool_response(response: Any) -> Fields:
    if isinstance(response, BaseMessage):
        return {"messages": [response]}
    parts = response if isinstance(response, list) and response else [response]
    if not all(isinstance(part, BaseMessage | Command) for part in parts):
        return {"value": response}
    fields = present(messages=[part for part in parts if isinstance(part, BaseMessage)])
    for command in (part for part in parts if isinstance(part, Command)):
        written = update(command, "update.")
        if isinstance(earlier := fields.get("update.messages"), list):
            written["update.messages"] = [*earlier, *written.get("update.messages", ())]
        fields |= written | present(goto=command.goto, graph=command.graph)
    return fields


def direct_writes(writes: Iterable[tuple[str, Any]]) -> Fields:
    fields: Fields = {}
    for key, value in writes:
        if not key.startswith("__"):
            fields.setdefault(f"write.{key}", []).append(value)
    return fields


def model_call(model: Any, messages: Sequence[BaseMessage], arguments: Mapping[str, Any]) -> Fields:
    prompted = bool(messages) and isinstance(messages[0], SystemMessage)
    settings = {
        name: value
        for name, value in arguments.items()
        if name != "tools" and value is not None and not name.startswith("ls_")
    }
    system = messages[0] if prompted else None
    fields = _model_fields(model, system, list(messages[prompted:]), arguments.get("tools"))
    return fields | {"settings": settings} if settings else fields


def as_read(fields: Fields) -> Fields:
    """A model call's fields as they are recorded."""
    return fields | {name: read(fields[name]) for name, read in _READERS.items() if name in fields}


def failure(error: BaseException) -> Fields:
    frames = traceback.extract_tb(error.__traceback__)
    shown = [frame for frame in frames if not frame.filename.startswith(_OWN_CODE)]
    try:
        message = str(error)
    except Exception:
        message = ""
    return {
        "message": message,
        "args": error.args,
        "attributes": {name: _attribute(value) for name, value in vars(error).items()},
        "bases": [class_name(base) for base in type(error).__mro__[1:-1]],
        "traceback": "".join(traceback.format_list(shown)),
    }


def interrupts(error: BaseException) -> Fields:
    items = error.args[0] if error.args else ()
    return {
        "items": [
            {"id": item.id, "value": item.value} | present(response_schema=item.response_schema)
            for item in items
        ]
    }


def destination(target: Any) -> str | None:
    """The name that a jump or a `Command` points to."""
    if target is None:
        return None
    if isinstance(target, list | tuple):
        target = target[0] if target else None
    name = getattr(target, "node", target)
    return name if isinstance(name, str) and name else None


def present(**fields: Any) -> Fields:
    return {name: value for name, value in fields.items() if not is_empty(value)}


def _attribute(value: Any) -> Any:
    """Of an HTTP response, only the status: retry rules read it, and the rest may hold keys."""
    status = getattr(value, "status_code", None)
    return SimpleNamespace(status_code=status, headers={}) if isinstance(status, int) else value


def _model_fields(model: Any, system: Any, messages: Any, tools: Any) -> Fields:
    fields: Fields = {"model": model}
    if system is not None:
        fields["system"] = system
    if messages:
        fields["messages"] = messages
    if tools:
        fields["tools"] = tools
    return fields


def _system(message: Any) -> Any:
    """A prompt without its id, which LangChain makes up anew each time that one is built."""
    if not isinstance(message, BaseMessage):
        return message
    extra = {"additional_kwargs": more} if (more := message.additional_kwargs) else {}
    return Message(message.type, message.content, None, message.name, [], None, None, extra)


def _tools(tools: Any) -> list[dict[str, Any]]:
    return [*map(tool_facts, tools)]


_READERS: Readers = {
    "model": model_facts,
    "system": _system,
    "tools": _tools,
    "settings": without_credentials,
}
MODEL_REQUEST: Readers = {**MESSAGE_LISTS, **_READERS}
"""How the live objects in a model's request or call are read."""
