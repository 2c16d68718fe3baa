"""From the run list to a comparison, as a person would go."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.axe import serious_violations
from tests.support.lab import EMAIL, thread_of


@pytest.fixture
def open_editor(server, page):
    def open_it(*texts, agent="lab"):
        page.goto(f"/threads/{thread_of(server, *texts, agent=agent)}/replay")
        return page

    return open_it


def start(page):
    page.get_by_role("button", name=re.compile("^Replay( live| strict)?$")).click()
    page.wait_for_url(re.compile("/compare"))


def order(page):
    return page.locator(".slot .check span")


def test_what_would_have_happened_without_a_middleware_takes_two_clicks(server, page):
    thread_of(server, "Two clicks, please")
    page.goto("/?agent=lab")
    page.get_by_text("Two clicks, please").click()
    page.get_by_role("button", name="What matters here?").click()
    expect(page.locator("#answer")).to_have_text("manners matters here.")
    expect(page.get_by_role("row", name="Without manners")).to_contain_text("system prompt")
    expect(page.get_by_role("row", name="manners before onlooker")).to_contain_text("Unchanged")
    assert serious_violations(page) == []


def test_how_two_runs_differ_takes_ticking_them_and_one_click(server, page):
    thread_of(server, "Ticked question")
    thread_of(server, "Ticked question, please")
    page.goto("/?agent=lab&q=ticked")
    for box in page.get_by_role("checkbox", name="Tick run").all():
        box.check()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#verdict")).to_contain_text("The input is not the same")
    expect(page.locator("#detail ins").filter(has_text="please")).to_be_visible()
    expect(page.locator("#detail del").filter(has_text="brief")).to_be_visible()


def test_a_replay_without_a_middleware_opens_on_the_first_difference(open_editor):
    page = open_editor(f"I am {EMAIL}", "Thanks")
    assert serious_violations(page) == []
    page.get_by_role("checkbox", name="PIIMiddleware[email]").first.uncheck()
    expect(page.locator("svg.loop")).not_to_contain_text("PIIMiddleware")
    start(page)
    expect(page.locator("#headline")).to_have_text("Different because of PIIMiddleware[email]")
    expect(page.locator(".step[aria-current]")).to_contain_text("stand-in")
    expect(page.locator("#detail ins").filter(has_text="‹email 1›")).to_be_visible()
    assert EMAIL not in page.content()
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert serious_violations(page) == []

    page.keyboard.press("p")
    expect(page.locator("#detail")).to_contain_text("Edited user message 1")
    page.reload()
    expect(page.locator("#detail")).to_contain_text("Edited user message 1")
    page.keyboard.press("]")
    expect(page.locator(".steps-head")).to_contain_text("run 2 of")

    page.get_by_role("link", name="Replay live").click()
    expect(page.locator("#preview")).to_contain_text("‹email 1› (redacted by PIIMiddleware[email])")
    page.get_by_role("button", name="Replay live").click()
    expect(page.get_by_role("alert")).to_contain_text("Confirm to go ahead")
    page.errors.clear()
    page.get_by_label("Yes, send these values").check()
    start(page)
    expect(page.locator(".step[aria-current]")).to_contain_text("live")


def test_middleware_is_reordered_with_the_keys_and_the_mouse(open_editor):
    page = open_editor("Hello")
    page.get_by_role("button", name="Move manners, with").focus()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("ArrowUp")
    expect(order(page)).to_have_text(["doorman", "manners", "PIIMiddleware[email]", "onlooker"])
    expect(page.get_by_role("button", name="Move manners, with")).to_be_focused()
    page.get_by_role("button", name="Move onlooker, with").hover()
    page.mouse.down()
    box = page.locator(".slot").first.bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 2, steps=5)
    page.mouse.up()
    wanted = ["onlooker", "doorman", "manners", "PIIMiddleware[email]"]
    expect(order(page)).to_have_text(wanted)
    start(page)
    expect(page.locator("#headline")).to_have_text("Identical")
    expect(page.locator(".stack-diff li > span")).to_have_text(wanted)


def test_an_added_middleware_has_a_form_with_errors_beside_the_field(open_editor):
    page = open_editor("Hello")
    page.get_by_role("button", name="Add middleware").click()
    page.get_by_label("Find middleware").fill("modelcalllimit")
    page.keyboard.press("Enter")
    limit = page.get_by_label("run_limit")
    limit.fill("many")
    limit.blur()
    expect(limit).to_have_accessible_description(re.compile("integer"))
    assert serious_violations(page) == []
    limit.fill("0")
    start(page)
    expect(page.locator("#verdict")).to_contain_text(
        "ModelCallLimitMiddleware (added) jumped to end"
    )


def test_an_own_middleware_is_configured_from_its_recorded_arguments(open_editor):
    page = open_editor(f"I am {EMAIL}", "Thanks")
    page.get_by_role("button", name="Configure PIIMiddleware[email]").click()
    expect(page.get_by_label("pii_type")).to_have_value("email")
    page.get_by_label("strategy").select_option("hash")
    start(page)
    expect(page.locator(".stack-diff")).to_contain_text("reconfigured: strategy")


def test_a_mask_in_an_edited_message_stands_for_its_value(open_editor):
    page = open_editor(f"I am {EMAIL}", "Thanks")
    page.get_by_label("The message of run 1").fill("We are ‹email 1›")
    start(page)
    expect(page.locator("#detail .edited")).to_contain_text("We are [REDACTED_EMAIL]")


def test_a_comparison_follows_its_replay_and_can_cancel_it(server, open_editor):
    gate = server.data / "lab-gate"
    gate.touch()
    page = open_editor(gate.name, agent="gated")
    gate.unlink()
    start(page)
    expect(page.locator("#headline")).to_have_text("Replaying")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#headline")).to_have_text("Cancelled in run 1")
    gate.touch()
    page.get_by_role("button", name="Replay again").click()
    expect(page.locator("#headline")).to_have_text("Identical")


@pytest.mark.parametrize("remedy", ["Reuse its recorded effect", "Let it out"])
def test_a_blocked_replay_offers_a_way_on(open_editor, remedy):
    page = open_editor("Hello", agent="lab-outreach")
    start(page)
    expect(page.locator("#headline")).to_have_text("Blocked in run 1")
    expect(page.locator("#verdict")).to_contain_text("outreach")
    page.get_by_role("button", name=remedy).click()
    expect(page.locator("#headline")).to_have_text("Identical")
