"""The JSON of stacks, and of edits to them. A stack file is a `StackFile`."""

import json
from datetime import datetime
from typing import Annotated, Any, Self

from ninja import Field
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from tracer import limits
from tracer.errors import InvalidError
from tracer.runner import checking, saved_stacks, stacks
from tracer.runner.catalog import spelled
from tracer.runner.orders import Entry, Stack

Name = Annotated[str, Field(max_length=limits.NAME_LENGTH)]
Names = Annotated[list[Name], Field(max_length=limits.STACK_SIZE)]


class Typed(BaseModel):
    """JSON as people type it: keys in any case. A misspelt one is refused, not ignored."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _tidied(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key.strip().lower(): value for key, value in given.items()}


class Middleware(Typed):
    name: Name
    arguments: dict[str, Any] | None = Field(
        None, description="Given for middleware from the catalogue, and not for the agent's own."
    )

    @classmethod
    def of(cls, entry: Entry) -> Self:
        return cls(
            name=entry.offer or entry.name, arguments=entry.arguments if entry.offer else None
        )


class StackFile(Typed):
    name: Name
    agent: Name
    middleware: Annotated[list[Middleware | Name], Field(max_length=limits.STACK_SIZE)]
    model: Name | None = Field("", description="Replaces the agent's model.")
    version: int = Field(0, description="Ignored when saving: the next version is made.")

    @classmethod
    def of(cls, stack: Stack) -> Self:
        middleware = [Middleware.of(each) if each.offer else each.name for each in stack.entries]
        facts = {"name": stack.name, "agent": stack.agent, "model": stack.model}
        return cls(middleware=middleware, version=stack.version, **facts)

    @classmethod
    def read(cls, file: bytes) -> Self:
        try:
            return cls.model_validate(checking.bounded(json.loads(file), "A stack file"))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "The file"
            raise InvalidError(f"This is not a stack file. {place}: {first['msg']}.") from None
        except (ValueError, RecursionError) as error:
            raise InvalidError(f"The file is not valid JSON: {error}.") from None

    def save(self, author: str) -> Stack:
        own = stacks.own(self.agent)
        entries = []
        for each in self.middleware:
            name, given = (each, None) if isinstance(each, str) else (each.name, each.arguments)
            is_own = given is None and spelled(name, own.names)
            entries.append(Entry(name) if is_own else Entry(name, name or "(no name)", given or {}))
        stack = stacks.checked(Stack(own.agent, tuple(entries), (self.model or "").strip()))
        return saved_stacks.save(self.name, stack, author)


class StackEdit(Typed):
    """Changes to a thread's own stack, applied in the order of these fields."""

    stack: Name = Field("", description="A saved stack to start from: NAME or NAME@VERSION.")
    without: Names = []
    add: Annotated[list[Middleware | str], Field(max_length=limits.STACK_SIZE)] = Field(
        [], description="Appended. A string is NAME or NAME={JSON arguments}."
    )
    order: Names = Field([], description="These take the places that they hold, in this order.")
    model: Name = ""

    def edit(self) -> stacks.Edit:
        add = [each if isinstance(each, str) else _addition(each) for each in self.add]
        return stacks.Edit(self.stack, self.without, add, self.order, self.model)


class SavedStack(BaseModel):
    name: str
    agent: str
    version: int
    middleware: list[str]
    model: str
    author: str
    created: datetime

    @classmethod
    def of(cls, saved: saved_stacks.Version) -> Self:
        stack = saved.stack
        return cls(
            name=stack.name,
            agent=stack.agent,
            version=stack.version,
            middleware=stack.names,
            model=stack.model,
            author=saved.author,
            created=saved.created,
        )


def _addition(middleware: Middleware) -> str:
    arguments = middleware.arguments
    return f"{middleware.name}={json.dumps(arguments)}" if arguments else middleware.name
