import json
import re
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.support.axe import serious_violations
from tests.support.lab import replayed, thread_of

LIMIT = {"name": "ModelCallLimitMiddleware", "arguments": {"run_limit": 3}}


@pytest.fixture
def file():
    return {"name": f"s {uuid4().hex[:8]}", "agent": "lab", "middleware": ["doorman", LIMIT]}


def upload(server, data):
    return server.http.post("stacks", files={"file": ("stack.json", data)})


def test_each_change_is_a_new_version_and_old_ones_stay(server, file):
    versions = [
        server.api.post("stacks", json=file | change).json()["version"]
        for change in ({}, {}, {"middleware": []})
    ]
    assert versions == [1, 1, 2]
    old = server.api.get(f"stacks/{file['name']}", params={"version": 1}).json()
    assert old["middleware"] == ["doorman", LIMIT]
    assert len(server.api.get(f"stacks/{file['name']}/versions").json()["items"]) == 2
    assert server.api.delete(f"stacks/{file['name']}").status_code == 204
    assert server.api.get(f"stacks/{file['name']}").status_code == 404


def test_a_saved_stack_is_replayed_and_copied_out_as_python(server, file):
    server.api.post("stacks", json=file).raise_for_status()
    found = replayed(server, thread_of(server, "Hello"), stack=file["name"])
    assert [each["name"] for each in found["stack"] if each["b"]] == ["doorman", LIMIT["name"]]
    python = server.api.get(f"stacks/{file['name']}/python").json()["python"]
    assert "ModelCallLimitMiddleware(run_limit=3)" in python


@pytest.mark.parametrize(
    "saved_as",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace('"agent": "lab"', '"Agent ": " LAB "').encode(),
    ],
)
def test_an_exported_file_imports_as_the_same_stack_however_it_was_saved(server, file, saved_as):
    first = server.api.post("stacks", json=file).json()
    exported = server.http.get(f"stacks/{file['name']}/file").text
    server.api.delete(f"stacks/{file['name']}")
    assert upload(server, saved_as(exported)).status_code == 302
    assert server.api.get(f"stacks/{file['name']}").json() == first


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"{", "not valid JSON"),
        (b"\xff\xfe\xfd", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"[]", "not a stack file"),
        (b'{"name": "x", "agent": "lab"}', "middleware: Field required"),
        (b'{"name": "x", "agent": "lab", "middleware": ["os.system"]}', "no such middleware"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_faulty_file_is_refused_with_its_cause(server, data, cause):
    reply = upload(server, data)
    assert reply.status_code == 422
    assert cause in reply.text


def test_the_catalogue_has_schemas_and_nothing_that_reaches_the_shell(server):
    offered = server.api.get("catalogue", params={"agent": "lab"}).json()["middleware"]
    schemas = {each["name"]: each["arguments"] for each in offered}
    assert schemas["PIIMiddleware"]["required"] == ["pii_type"]
    assert "ShellToolMiddleware" not in schemas


def test_every_offer_has_a_form(server):
    offered = server.api.get("catalogue", params={"agent": "support"}).json()["middleware"]
    form = {"slot": [each["name"] for each in offered]}
    form |= {f"{each['name']}.offer": each["name"] for each in offered}
    page = server.http.post("stacks/~new/support", data=form, headers={"HX-Request": "true"}).text
    fields = set(re.findall(r'name="([^"]+\.arg\.[^"]+)"', page))
    assert fields == {
        f"{each['name']}.arg.{name}"
        for each in offered
        for name in each["arguments"].get("properties", {})
    }


def test_a_new_stack_never_overwrites_one_with_its_name(server, file):
    server.api.post("stacks", json=file).raise_for_status()
    reply = server.http.post("stacks/~new/lab", data={"name": file["name"].upper()})
    assert reply.status_code == 409
    assert server.api.get(f"stacks/{file['name']}").json()["version"] == 1


def test_a_stack_is_made_changed_and_exported_in_the_browser(page, file):
    page.goto("/stacks")
    page.get_by_text("New stack", exact=True).click()
    page.get_by_role("link", name="For lab", exact=True).click()
    page.get_by_label("Name", exact=True).fill(file["name"])
    page.get_by_role("checkbox", name="onlooker").uncheck()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("h1")).to_contain_text("version 1")
    page.get_by_role("checkbox", name="manners").uncheck()
    page.get_by_role("button", name="Save a new version").click()
    expect(page.locator("h1")).to_contain_text("version 2")
    assert serious_violations(page) == []
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    exported = json.loads(download.value.path().read_text())
    assert exported["middleware"] == ["doorman", "PIIMiddleware[email]"]
    page.goto("/stacks")
    assert serious_violations(page) == []
