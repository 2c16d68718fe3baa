"""The People page and the access log."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from tracer.store.access import log, people, tokens
from tracer.store.access.models import Person
from tracer.store.access.roles import PERSON_ROLES, Role
from tracer.web.access.guards import Request, needs
from tracer.web.numbers import number

LOG_PAGE = 100


def _people_page(request: Request, **shown_once: Any) -> HttpResponse:
    context = {
        "people": people.everyone(),
        "tokens": tokens.everything(),
        "owner": people.OWNER,
        "person_roles": PERSON_ROLES,
        "token_roles": list(Role),
    }
    return render(request, "access/people.html", context | shown_once)


def _show_link(request: Request, person: Person) -> HttpResponse:
    link = people.sign_in_link(person, by=request.actor.name)
    return _people_page(request, link=link, invited=person, days=people.LINK_LIFETIME.days)


@needs("manage")
@require_GET
def people_page(request: Request) -> HttpResponse:
    return _people_page(request)


@needs("manage")
@require_POST
def add_person(request: Request) -> HttpResponse:
    name, role = request.POST.get("name", ""), request.POST.get("role", "")
    return _show_link(request, people.add(name, role, by=request.actor.name))


@needs("manage")
@require_POST
def new_link(request: Request, person_id: int) -> HttpResponse:
    return _show_link(request, people.get(person_id))


@needs("manage")
@require_POST
def change_role(request: Request, person_id: int) -> HttpResponse:
    person = people.get(person_id)
    people.change_role(person, request.POST.get("role", ""), by=request.actor.name)
    messages.success(request, f"{person.name} now has the {person.role} role.")
    return redirect("/" if person == request.user else "/people")


@needs("manage")
@require_POST
def remove_person(request: Request, person_id: int) -> HttpResponse:
    person = people.get(person_id)
    people.remove(person, by=request.actor.name)
    messages.success(request, f"{person.name} can no longer sign in.")
    return redirect("/people")


@needs("manage")
@require_POST
def create_token(request: Request) -> HttpResponse:
    name, role = request.POST.get("name", ""), request.POST.get("role", "")
    token, secret = tokens.create(name, role, by=request.actor.name)
    return _people_page(request, created=token, secret=secret)


@needs("manage")
@require_POST
def revoke_token(request: Request, token_id: int) -> HttpResponse:
    token = tokens.revoke(token_id, by=request.actor.name)
    messages.success(request, f"The token {token.name} no longer works.")
    return redirect("/people")


@needs("review")
@require_GET
def log_page(request: Request) -> HttpResponse:
    action = request.GET.get("action", "")
    entries = log.entries(action, number(request.GET, "before"), LOG_PAGE + 1)
    context = {
        "entries": entries[:LOG_PAGE],
        "older": entries[LOG_PAGE - 1].number if len(entries) > LOG_PAGE else None,
        "action": action,
        "actions": log.actions(),
        "verdict": log.verify() if "verify" in request.GET else None,
    }
    return render(request, "access/log.html", context)
