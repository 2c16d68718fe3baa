import pytest
from django.test import Client

from tracer import limits
from tracer.store.access import people

pytestmark = pytest.mark.django_db
PASSWORD = "correct horse battery"


@pytest.fixture
def ada():
    person = people.add("Ada", "developer", by="owner")
    person.set_password(PASSWORD)
    person.save()
    return person


def sign_in(client, name, password=PASSWORD, **fields):
    return client.post("/sign-in", {"username": name, "password": password, **fields})


def name_of(client):
    return client.get("/api/v1/me").json().get("name")


def test_a_visitor_signs_in_and_returns_to_the_page(client, ada):
    assert client.get("/password?a=1").url == "/sign-in?next=/password%3Fa%3D1"
    assert sign_in(client, " ada ", next="/password?a=1").url == "/password?a=1"
    assert name_of(client) == "Ada"


def test_signing_in_never_leads_to_another_site(client, ada):
    assert sign_in(client, "Ada", next="//elsewhere.example/").url == "/"


def test_a_wrong_password_and_an_unknown_name_get_the_same_answer(client, ada):
    for name in ("Ada", "Bob"):
        assert "do not match" in sign_in(client, name, "wrong").text
    assert name_of(client) is None


def test_failures_lock_a_name_in_any_spelling_but_no_other(client, ada):
    for attempt in range(limits.SIGN_IN_FAILURES):
        sign_in(client, ["ada", "ADA", " Ada"][attempt % 3], "wrong")
    locked = sign_in(client, "aDa")
    assert locked.status_code == 429
    assert "Too many failed attempts" in locked.text
    assert sign_in(client, "bob", "wrong").status_code == 200


def test_the_owners_link_signs_in_one_browser(client):
    link = people.sign_in_link(people.owner(), by="owner")
    assert client.get(link).url == "/"
    assert name_of(client) == "owner"
    assert client.get(link).url == "/"
    stranger = Client().get(link)
    assert stranger.status_code == 403
    assert "already used" in stranger.text


def test_a_link_replaces_a_forgotten_password_and_signs_other_browsers_out(client, ada):
    other = Client()
    sign_in(other, "Ada")
    assert client.get(people.sign_in_link(ada, by="owner")).url == "/password"
    new = dict.fromkeys(["new_password1", "new_password2"], "another long phrase")
    assert client.post("/password", new).url == "/"
    assert (name_of(client), name_of(other)) == ("Ada", None)
    assert sign_in(other, "Ada", "another long phrase").status_code == 302


def test_without_a_link_a_new_password_needs_the_old_one(client, ada):
    sign_in(client, "Ada")
    new = dict.fromkeys(["new_password1", "new_password2"], "another long phrase")
    assert "old_password" in client.post("/password", new).context["form"].errors
    assert client.post("/password", new | {"old_password": PASSWORD}).url == "/"


def test_signing_out_or_being_removed_ends_the_session(client, ada):
    sign_in(client, "Ada")
    client.post("/sign-out")
    assert name_of(client) is None
    sign_in(client, "Ada")
    people.remove(ada, by="owner")
    assert name_of(client) is None


def test_a_new_role_applies_to_a_session_at_once(client, ada):
    sign_in(client, "Ada")
    assert client.get("/log").status_code == 403
    people.change_role(ada, "auditor", by="owner")
    assert client.get("/log").status_code == 200


def test_htmx_reloads_the_page_when_the_session_has_ended(client):
    reply = client.get("/log", headers={"HX-Request": "true"})
    assert (reply.status_code, reply["HX-Refresh"]) == (401, "true")
