from typing import Annotated, Any

from ninja import Field, Query, Router, Schema, Status

from tracer.runner import catalog, saved_stacks, stacks
from tracer.runner.orders import Stack
from tracer.web.access.guards import Request, allow
from tracer.web.stacks.schemas import SavedStack, StackFile

router = Router()


class StackVersion(Schema):
    version: Annotated[int, Field(ge=1, le=2**31)] | None = None

    def of(self, name: str) -> Stack:
        return saved_stacks.get(f"{name}@{self.version}" if self.version else name)


class SavedStacks(Schema):
    items: list[SavedStack]


class StackPython(Schema):
    python: str


class Offered(Schema):
    name: str
    description: str
    builtin: bool
    hooks: list[str]
    arguments: dict[str, Any] = Field(description="The JSON Schema of its arguments.")


class Catalogue(Schema):
    middleware: list[Offered]
    models: list[str]


@router.get("/stacks", auth=allow("read"), response=SavedStacks)
def list_stacks(request: Request, agent: str = "") -> SavedStacks:
    """The latest version of each saved stack."""
    wanted = agent.strip().casefold()
    found = [each for each in saved_stacks.latest() if wanted in ("", each.stack.agent.casefold())]
    return SavedStacks(items=list(map(SavedStack.of, found)))


@router.post("/stacks", auth=allow("run"), response={201: StackFile})
def save_stack(request: Request, file: StackFile) -> Status[StackFile]:
    """Save the next version of a stack, unless nothing has changed."""
    return Status(201, StackFile.of(file.save(request.actor.name)))


@router.get("/stacks/{name}", auth=allow("read"), response=StackFile)
def get_stack(request: Request, name: str, version: Query[StackVersion]) -> StackFile:
    return StackFile.of(version.of(name))


@router.delete("/stacks/{name}", auth=allow("run"), response={204: None})
def delete_stack(request: Request, name: str) -> Status[None]:
    """Forget every version. Runs keep the stack that they used."""
    saved_stacks.delete(name)
    return Status(204, None)


@router.get("/stacks/{name}/versions", auth=allow("read"), response=SavedStacks)
def list_versions(request: Request, name: str) -> SavedStacks:
    return SavedStacks(items=list(map(SavedStack.of, saved_stacks.versions(name))))


@router.get("/stacks/{name}/python", auth=allow("read"), response=StackPython)
def get_python(request: Request, name: str, version: Query[StackVersion]) -> StackPython:
    """The stack as code to paste into the agent."""
    return StackPython(python=stacks.as_python(version.of(name)))


@router.get("/catalogue", auth=allow("read"), response=Catalogue)
def get_catalogue(request: Request, agent: str = "") -> Catalogue:
    """The middleware and models that a stack can name, with those in an agent's own code."""
    offered = [
        Offered(
            name=offer.name,
            description=offer.description,
            builtin=offer.builtin,
            hooks=list(offer.hooks),
            arguments=offer.schema,
        )
        for offer in catalog.offers(agent)
    ]
    return Catalogue(middleware=offered, models=[each.name for each in catalog.models(agent)])
