"""Fixtures that any test may use."""

import contextlib
import os
import signal

import pytest
from django.test import Client

from tests.support import services
from tests.support.browser import chromium, signed_in
from tests.support.server import TEST_AGENTS, Server
from tests.support.team import Team

# Playwright's blocking API keeps an event loop on the main thread, which Django takes for async.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"


def pytest_configure():
    # A shell's background job ignores SIGINT, and so would the programs that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Count a skipped test as a failure.")


def pytest_itemcollected(item):
    if item.get_closest_marker("django_db") or {"db", "transactional_db"} & set(item.fixturenames):
        item.add_marker("database")


def pytest_sessionfinish(session):
    if session.config.getoption("--no-skips"):
        reporter = session.config.pluginmanager.get_plugin("terminalreporter")
        if reporter.stats.get("skipped"):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def client_as(db):
    """Make a Django test client that is signed in as a person named after the role."""
    from tracer.store.access.models import Person

    def sign_in(role):
        client = Client()
        person, _ = Person.objects.get_or_create(name=role, role=role)
        client.force_login(person, "django.contrib.auth.backends.ModelBackend")
        return client

    return sign_in


@pytest.fixture
def api_as(db):
    """Make a Django test client that sends the token of a role."""
    from tracer.store.access import tokens

    def with_token(role):
        _, secret = tokens.create(role, role, by="test")
        return Client(headers={"Authorization": f"Bearer {secret}"})

    return with_token


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One `tracer serve` for all tests, with the examples and `tests/agents/`, and no demo."""
    folder = tmp_path_factory.mktemp("server")
    with Server(folder, "--agents", TEST_AGENTS, "--no-reload") as running:
        yield running


@pytest.fixture
def start_server(tmp_path_factory):
    """Start a server for this test alone, with the arguments of `Server` after its folder."""
    with contextlib.ExitStack() as servers:
        yield lambda *arguments, **options: servers.enter_context(
            Server(tmp_path_factory.mktemp("server"), *arguments, **options)
        )


@pytest.fixture(scope="module")
def browser():
    # Not for the session: while Playwright is open, asyncio.run fails on the main thread.
    with chromium() as running:
        yield running


@pytest.fixture
def open_page(browser):
    """Open a page on a server, signed in with a role, or not at all when the role is None."""
    with contextlib.ExitStack() as pages:
        yield lambda server, role="admin", **options: pages.enter_context(
            signed_in(browser, server, role, **options)
        )


@pytest.fixture
def page(server, open_page):
    return open_page(server)


@pytest.fixture(scope="session")
def postgres():
    with services.PostgreSQL() as running:
        yield running


@pytest.fixture(scope="session")
def redis():
    with services.Redis() as running:
        yield running


@pytest.fixture(scope="session")
def team(tmp_path_factory):
    """The team deployment, with the same agents and the same methods as `server`."""
    with Team(tmp_path_factory.mktemp("team")) as running:
        yield running
