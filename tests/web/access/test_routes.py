"""Every route against every role."""

import re
import tomllib
from pathlib import Path

import pytest
from django.test import Client
from django.urls import get_resolver

from tracer.web.api import api

TABLE = tomllib.loads(Path(__file__).with_name("routes.toml").read_text())
NEEDS = {route: permission for permission, routes in TABLE.items() for route in routes}
# Written out again, so that a change to the product's own table fails here.
MAY = {
    "admin": {"read", "run", "review", "reveal", "ingest", "manage"},
    "developer": {"read", "run", "ingest"},
    "auditor": {"read", "review", "reveal"},
    "ingest": {"ingest"},
    None: set(),
}
PARAMETER = re.compile(r"<[^>]+>|\{[^}]+\}")


def paths(patterns, prefix="/"):
    for each in patterns:
        path = prefix + PARAMETER.sub("*", str(each.pattern))
        yield from paths(each.url_patterns, path) if hasattr(each, "url_patterns") else [path]


def requests():
    """Each operation of the API, and a GET and a POST for every other path."""
    schema = api.get_openapi_schema(path_prefix="/api/v1/")["paths"]
    methods = {PARAMETER.sub("*", path): operations for path, operations in schema.items()}
    return [
        (method.upper(), path)
        for path in paths(get_resolver().url_patterns)
        for method in methods.get(path, ["GET", "POST"])
    ]


def entry_for(method, path):
    return f"{method} {path}" if f"{method} {path}" in NEEDS else path


def test_the_table_lists_exactly_the_routes_that_exist():
    entries = {entry_for(*request) for request in requests()}
    assert entries - set(NEEDS) == set(), "Decide who may use these, in routes.toml."
    assert set(NEEDS) - entries == set(), "These no longer exist."


@pytest.mark.parametrize(
    ("role", "by"),
    [
        *((role, "token") for role in MAY if role),
        *((role, "session") for role in ("developer", "auditor")),
        (None, "nothing"),
    ],
)
def test_a_role_gets_through_exactly_where_it_may(role, by, api_as, client_as):
    client = {"token": api_as, "session": client_as, "nothing": Client}[by](*filter(None, [role]))
    wrong = []
    for method, path in requests():
        permission = NEEDS[entry_for(method, path)]
        if permission == "public":
            continue
        reply = client.generic(method, path.replace("*", "404"))
        to_sign_in = reply.get("Location", "").startswith("/sign-in")
        refused = reply.status_code in (401, 403) or to_sign_in
        if reply.status_code != 405 and refused == (permission in MAY[role]):
            wrong.append(f"{method} {path} needs {permission} and answered {reply.status_code}")
    assert wrong == []
