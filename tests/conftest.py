"""Fixtures that any test may use."""

import os

import pytest
from django.test import Client

# Playwright's blocking API keeps an event loop on the main thread, which Django takes for async.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"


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
