from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from tracer.errors import ConflictError, InvalidError
from tracer.store.access import log, people, tokens
from tracer.store.access.models import Person, SignInLink, Token
from tracer.store.access.roles import Actor

pytestmark = pytest.mark.django_db


def code_of(link):
    return link.rpartition("/")[2]


def test_a_token_works_until_it_is_revoked_and_both_steps_are_logged():
    token, secret = tokens.create("ci", "developer", by="ada")
    assert tokens.identify(secret) == Actor("ci (token)", "developer")
    tokens.revoke(token.pk, by="ada")
    assert not tokens.identify(secret)
    assert [entry.action for entry in log.entries()] == ["token revoked", "token created"]


def test_no_secret_is_stored():
    _, secret = tokens.create("ci", "ingest", by="ada")
    code = code_of(people.sign_in_link(people.owner(), by="ada"))
    stored = str([*Token.objects.values(), *SignInLink.objects.values(), *log.entries()])
    assert secret.removeprefix(tokens.PREFIX) not in stored
    assert code not in stored


def test_the_workers_token_can_only_send_and_follows_the_secret_key(settings):
    token = tokens.worker_token()
    assert tokens.identify(token).role == "ingest"
    settings.SECRET_KEY = "another"
    assert not tokens.identify(token)


def test_names_and_roles_are_taken_as_people_type_them():
    person = people.add("\ufeff  Ａda   Lovelace\r\n", " Auditor ", by="owner")
    assert (person.name, person.role) == ("Ada Lovelace", "auditor")
    with pytest.raises(ConflictError, match="already a person named ada lovelace"):
        people.add("ada lovelace", "developer", by="owner")


@pytest.mark.parametrize("name", ["", "  ", "a\0b", "\ud800", "x" * 201])
def test_a_name_that_cannot_be_shown_is_refused(name):
    with pytest.raises(InvalidError, match="printable characters"):
        tokens.create(name, "ingest", by="owner")


def test_a_person_cannot_have_the_ingest_role():
    with pytest.raises(InvalidError, match="admin, developer, auditor"):
        people.add("ada", "ingest", by="owner")


def test_a_change_of_role_is_logged_with_both_roles():
    people.change_role(people.add("ada", "developer", by="owner"), "auditor", by="owner")
    entry = log.entries()[0]
    assert (entry.action, entry.details) == ("role changed", {"from": "developer", "to": "auditor"})


def test_the_owner_cannot_be_demoted_or_removed():
    with pytest.raises(ConflictError):
        people.change_role(people.owner(), "auditor", by="owner")
    with pytest.raises(ConflictError):
        people.remove(people.owner(), by="owner")


def test_a_link_works_once_and_only_the_newest_does():
    owner = people.owner()
    older, newer = (code_of(people.sign_in_link(owner, by="owner")) for _ in range(2))
    assert [people.redeem(code) for code in (older, newer, newer)] == [None, owner, None]


def test_an_expired_link_does_not_work():
    code = code_of(people.sign_in_link(people.owner(), by="owner"))
    SignInLink.objects.update(expires=timezone.now() - timedelta(seconds=1))
    assert people.redeem(code) is None


def test_the_commands_make_a_link_a_token_and_an_admin():
    assert people.redeem(code_of(call_command("signinlink"))).name == "owner"
    assert tokens.identify(call_command("createtoken", "ci", "--role=auditor")).role == "auditor"
    call_command("createsuperuser", "--name=ada", "--no-input")
    assert Person.objects.get(name="ada").role == "admin"
    with pytest.raises(CommandError, match="no person named bob"):
        call_command("signinlink", "bob")
