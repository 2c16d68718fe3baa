from playwright.sync_api import expect

from tests.store.stored import EMAIL, store
from tests.support.axe import serious_violations


def test_the_api_exports_by_role_and_imports_what_it_exported(api_as):
    path = f"/api/v1/threads/{store(f'Write to {EMAIL}').id}/export"
    developer, auditor = api_as("developer"), api_as("auditor")
    raw = {"replayable": True, "reason": "A bug report"}

    masked = developer.post(path, {}, "application/json")
    assert EMAIL not in masked.text
    assert developer.post(path, raw, "application/json").status_code == 403
    file = auditor.post(path, raw, "application/json").content
    assert EMAIL.encode() in file

    assert auditor.post("/api/v1/import", file, "application/json").status_code == 403
    imported = developer.post("/api/v1/import", file, "application/json")
    assert [run["answer"] for run in imported.json()["runs"]] == ["Done."]
    assert EMAIL not in imported.text


def test_the_pages_name_what_is_wrong(client_as, tmp_path):
    client, thread = client_as("admin"), store("Hello")
    (tmp_path / "notes.json").write_text('{"a": 1}')

    no_reason = client.post(f"/threads/{thread.id}/export", {"replayable": "1", "reason": " "})
    with (tmp_path / "notes.json").open() as file:
        wrong_file = client.post("/import", {"file": file})

    assert (no_reason.status_code, wrong_file.status_code) == (422, 422)
    assert "Give a reason" in no_reason.text
    assert "not an exported thread" in wrong_file.text
    assert "Choose a file" in client.post("/import").text


def test_a_thread_downloaded_and_uploaded_in_the_browser_replays_identically(server, page):
    thread = server.run("support", f"Where is order A-1001? I am {EMAIL}")
    page.goto(f"/threads/{thread['id']}/export")
    assert serious_violations(page) == []
    page.get_by_label("Reason").fill("A bug report")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download with raw text").click()

    page.goto("/import")
    assert serious_violations(page) == []
    page.get_by_label("Exported file").set_input_files(download.value.path())
    page.get_by_role("button", name="Import").click()

    expect(page.get_by_text("The thread is imported.")).to_be_visible()
    copy = server.api.get(f"runs/{page.url.rpartition('/')[2]}").json()["thread"]
    assert copy != thread["id"]
    replay = server.cli_json("replay", copy, "--mode", "strict")
    assert server.cli_json("compare", thread["id"], replay["id"])["identical"]
