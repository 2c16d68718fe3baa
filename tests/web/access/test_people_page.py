import pytest
from playwright.sync_api import expect

from tests.support.axe import serious_violations


def test_an_admin_invites_a_person_who_then_signs_in_with_a_password(server, page, open_page):
    page.goto("/people")
    page.get_by_label("New person's name").fill("Mei <b>Lin</b>")
    page.get_by_label("New person's role").select_option("auditor")
    page.get_by_role("button", name="Add person").click()
    link = page.locator("#secret").inner_text()
    assert serious_violations(page) == []

    guest = open_page(server, role=None)
    guest.goto(link)
    guest.get_by_label("New password", exact=True).fill("correct horse battery")
    guest.get_by_label("New password again").fill("correct horse battery")
    assert serious_violations(guest) == []
    guest.get_by_role("button", name="Set password").click()
    guest.get_by_role("button", name="Sign out").click()
    guest.get_by_label("Name").fill("mei <b>lin</b>")
    guest.get_by_label("Password").fill("correct horse battery")
    assert serious_violations(guest) == []
    guest.get_by_role("button", name="Sign in").click()

    guest.get_by_role("link", name="Access log").click()
    guest.get_by_role("button", name="Verify the chain").click()
    expect(guest.get_by_text("The log is intact")).to_be_visible()
    expect(guest.get_by_role("row").filter(has_text="password changed")).to_contain_text("<b>Lin")
    assert serious_violations(guest) == []


def test_an_admin_creates_a_token_and_revokes_it(server, page):
    page.goto("/people")
    page.get_by_label("New token's name").fill("nightly")
    page.get_by_label("New token's role").select_option("developer")
    page.get_by_role("button", name="Create token").click()
    script = server.client(page.locator("#secret").inner_text())
    assert script.get("me").json()["role"] == "developer"
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("row").filter(has_text="nightly").get_by_text("Revoke").click()
    expect(page.get_by_text("The token nightly no longer works.")).to_be_visible()
    assert script.get("me").status_code == 401


def test_the_api_reference_loads_from_this_server_alone(server, page):
    hosts = set()
    page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    page.goto("/api/v1/docs")
    expect(page.get_by_text("Verify Log")).to_be_visible()
    assert hosts == {f"127.0.0.1:{server.port}"}


@pytest.mark.django_db
def test_the_log_pages_through_every_entry_once(client_as):
    from tracer.store.access import log

    for number in range(150):
        log.append("ada", "reveal", str(number))
    auditor = client_as("auditor")
    first = auditor.get("/log").context
    second = auditor.get("/log", {"before": first["older"]}).context
    numbers = [entry.number for entry in first["entries"] + second["entries"]]
    assert (numbers, second["older"]) == (list(range(150, 0, -1)), None)
