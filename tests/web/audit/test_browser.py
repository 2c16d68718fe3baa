from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.support.axe import serious_violations


def address():
    return f"u{uuid4().hex[:8]}@corp.example"


def test_what_was_redacted_by_which_rule_and_whether_it_got_out_takes_two_clicks(page, server):
    server.run("audited-order", f"Mail me at {address()}")
    page.goto("/?agent=audited-order")
    page.locator("[data-open]").first.click()
    page.get_by_role("link", name="Audit", exact=True).and_(page.locator(".button")).click()
    row = page.get_by_role("row", name="‹email 1›")
    for answer in ("PIIMiddleware[email]", "redact", "Leaked", "model"):
        expect(row).to_contain_text(answer)
    expect(page.locator(".notice.bad")).to_contain_text("classify runs before PIIMiddleware[email]")
    assert serious_violations(page) == []


@pytest.mark.parametrize(
    ("agent", "text", "fix"),
    [
        (
            "audited-order",
            "Mail al@corp.example",
            "Replay with PIIMiddleware[email] before classify",
        ),
        ("audited", "My badge Zorblat says Zorblat", "Replay with redact_everywhere added"),
        ("leaky", "I can't open /home/mlopez/notes.txt", "Replay with redact_everywhere added"),
    ],
)
def test_one_click_replays_a_leak_with_a_fix_and_shows_it_gone(page, server, agent, text, fix):
    page.goto(f"/audit?thread={server.run(agent, text)['id']}")
    page.get_by_role("button", name=fix).click()
    expect(page.locator("#outcome")).to_contain_text("The leak is gone")
    expect(page.get_by_role("table", name="Values")).to_contain_text("Nowhere")


def test_a_replay_that_still_leaks_or_stops_early_is_not_called_fixed(server):
    thread = server.run("audited-order", f"Mail {address()}")

    def outcome(**edit):
        replay = server.wait(server.api.post(f"threads/{thread['id']}/replay", json=edit).json())
        return server.api.get(f"threads/{replay['id']}/audit/email-1/fix").json()["result"]

    assert outcome() == "leaks"
    assert outcome(order=["PIIMiddleware[email]", "classify"], mode="strict") == "unknown"


def test_an_auditor_reviews_reveals_and_downloads_a_report(open_page, server):
    value, page = address(), open_page(server, "auditor")
    thread = server.run("audited", f"Mail {value}")
    server.run("audited", f"Or {value.upper()}")
    page.goto(f"/audit?thread={thread['id']}")
    page.get_by_role("button", name="Reveal", exact=True).click()
    page.get_by_label("Reason").fill("Ticket 4")
    page.keyboard.press("Enter")
    expect(page.locator("#revealed")).to_have_text(value)
    page.keyboard.press("Escape")
    expect(page.locator("#revealed")).to_be_empty()

    page.get_by_role("link", name="In 1 other thread").click()
    page.get_by_label("Tick every entry").check()
    page.get_by_label("Comment").fill("As designed")
    assert serious_violations(page) == []
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_role("cell", name="Accepted")).to_have_count(2)
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert download.value.path().read_text("utf-8-sig").count("As designed") == 2
    page.get_by_role("link", name="Printable report").click()
    expect(page.get_by_role("cell", name="Accepted by auditor")).to_have_count(2)


def test_an_admin_erases_every_thread_that_holds_a_value(page, server):
    value = address()
    threads = [server.run("audited", text)["id"] for text in (value, f"Hi {value}", "Hi")]
    page.goto("/audit/erase")
    page.get_by_label("Value").fill(value.upper())
    page.keyboard.press("Enter")
    page.get_by_label("Reason").fill("They asked")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Erase 2 threads").click()
    expect(page.locator("#toasts")).to_contain_text("Erased 2 threads")
    assert [server.api.get(f"threads/{each}").status_code for each in threads] == [404, 404, 200]
