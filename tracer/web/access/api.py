"""People, tokens and the access log in the API."""

from datetime import datetime
from typing import Annotated, Any, Literal

from ninja import Field, Query, Router, Schema, Status

from tracer import limits
from tracer.store.access import log, people, tokens
from tracer.store.access.models import Person
from tracer.store.access.roles import GRANTS, Permission, Role
from tracer.web.access.guards import Request, allow

router = Router()
Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_LENGTH)]


class Me(Schema):
    name: str
    role: str
    permissions: list[Permission]


class NewToken(Schema):
    name: Name
    role: Role


class TokenRow(NewToken):
    id: int
    created: datetime
    used: datetime | None


class CreatedToken(TokenRow):
    token: str = Field(description="The secret. It is shown only here.")


class TokenList(Schema):
    items: list[TokenRow]


class PersonRole(Schema):
    role: Literal["admin", "developer", "auditor"]


class NewPerson(PersonRole):
    name: Name


class PersonRow(NewPerson):
    id: int
    last_login: datetime | None


class PersonList(Schema):
    items: list[PersonRow]


class SignInLink(Schema):
    link: str


class LogQuery(Schema):
    action: str = Field("", max_length=limits.NAME_LENGTH)
    before: int = Field(2**53, ge=1, le=2**53, description="Only entries with a lower number.")
    limit: int = Field(100, ge=1, le=limits.PAGE_SIZE)


class LogRow(Schema):
    number: int
    time: datetime
    actor: str
    action: str
    subject: str
    reason: str
    details: dict[str, Any]
    digest: str


class LogList(Schema):
    items: list[LogRow]


class LogVerdict(Schema):
    intact: bool
    entries: int
    head: str
    message: str


@router.get("/me", auth=allow("read"), response=Me)
def who_am_i(request: Request) -> Me:
    actor = request.actor
    return Me(name=actor.name, role=actor.role, permissions=list(GRANTS[actor.role]))


@router.get("/tokens", auth=allow("manage"), response=TokenList)
def list_tokens(request: Request) -> dict[str, Any]:
    return {"items": tokens.everything()}


@router.post("/tokens", auth=allow("manage"), response={201: CreatedToken})
def create_token(request: Request, body: NewToken) -> Status[CreatedToken]:
    token, secret = tokens.create(body.name, body.role, by=request.actor.name)
    return Status(201, CreatedToken(**TokenRow.from_orm(token).dict(), token=secret))


@router.delete("/tokens/{token_id}", auth=allow("manage"), response={204: None})
def revoke_token(request: Request, token_id: int) -> Status[None]:
    tokens.revoke(token_id, by=request.actor.name)
    return Status(204, None)


@router.get("/people", auth=allow("manage"), response=PersonList)
def list_people(request: Request) -> dict[str, Any]:
    return {"items": people.everyone()}


@router.post("/people", auth=allow("manage"), response={201: PersonRow})
def add_person(request: Request, body: NewPerson) -> Status[Person]:
    return Status(201, people.add(body.name, body.role, by=request.actor.name))


@router.patch("/people/{person_id}", auth=allow("manage"), response=PersonRow)
def change_role(request: Request, person_id: int, body: PersonRole) -> Person:
    person = people.get(person_id)
    people.change_role(person, body.role, by=request.actor.name)
    return person


@router.delete("/people/{person_id}", auth=allow("manage"), response={204: None})
def remove_person(request: Request, person_id: int) -> Status[None]:
    people.remove(people.get(person_id), by=request.actor.name)
    return Status(204, None)


@router.post("/people/{person_id}/link", auth=allow("manage"), response={201: SignInLink})
def create_sign_in_link(request: Request, person_id: int) -> Status[SignInLink]:
    """Make a link that signs the person in once, and lets them choose a password."""
    link = people.sign_in_link(people.get(person_id), by=request.actor.name)
    return Status(201, SignInLink(link=link))


@router.get("/log", auth=allow("review"), response=LogList)
def list_log(request: Request, query: Query[LogQuery]) -> dict[str, Any]:
    """Entries of the access log, from the newest."""
    return {"items": log.entries(query.action, query.before, query.limit)}


@router.get("/log/verify", auth=allow("review"), response=LogVerdict)
def verify_log(request: Request) -> log.Verdict:
    """Check the hash chain from the first entry to the last."""
    return log.verify()
