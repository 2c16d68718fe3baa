"""The run list and the frame around every page, in Chromium."""

import re

from playwright.sync_api import expect

from tests.web.recorded import sent


def test_typing_filters_the_list_and_the_address_keeps_the_search(page, server):
    sent(server, [], turns=["我想申请退款，谢谢", "Something else"], name="searched")
    page.goto("/")
    page.get_by_label("Agent", exact=True).first.select_option("searched")
    expect(page.locator("tr[data-row]")).to_have_count(2)
    page.locator("h1").click()
    page.keyboard.press("/")
    page.keyboard.insert_text("退款")
    expect(page.locator("tr[data-row]")).to_have_count(1)
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("退款")
    expect(page.locator("tr[data-row]")).to_contain_text(["我想申请退款"])


def test_ticks_outlast_a_new_run_and_two_of_them_are_compared(page, server):
    first, second = sent(server, [], turns=["One", "Two"], name="ticked")
    page.goto("/?agent=ticked")
    for key in "jxjx":
        page.keyboard.press(key)
    sent(server, [], turns=["Three"], name="ticked")
    expect(page.locator("tr[data-row]")).to_have_count(3)
    expect(page.locator("tr:has(:checked) .question")).to_have_text(["Two", "One"])
    page.get_by_role("button", name="Compare").click()
    expect(page).to_have_url(f"/compare?a={first[-32:]}&b={second[-32:]}")


def test_ticked_threads_are_saved_as_a_set(page, server):
    sent(server, [], turns=["One"], name="gathered")
    page.goto("/?agent=gathered")
    page.get_by_label("Tick run 1").check()
    page.locator("#ticked").get_by_role("button", name="Save as a set").click()
    page.get_by_label("Name", exact=True).fill("gathered ones")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("gathered ones")


def test_the_palette_goes_to_an_agent(page):
    page.goto("/")
    page.keyboard.press("Control+k")
    page.keyboard.type("HR-ass")
    page.get_by_role("option", name="Agent hr-assistant").click()
    expect(page.locator("h1")).to_have_text("hr-assistant")


def test_the_palette_goes_to_a_page_and_the_theme_is_remembered(page):
    page.goto("/")
    for _ in range(2):
        page.locator("#theme").click()
    page.keyboard.press("Control+k")
    page.keyboard.type("conn")
    page.keyboard.press("Enter")
    expect(page).to_have_url("/connect")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Keyboard shortcuts")


def test_times_are_in_the_readers_zone(open_page, server):
    [run] = sent(server, [])
    hours = []
    for zone in ("Asia/Shanghai", "UTC"):
        page = open_page(server, timezone_id=zone, locale="en-GB")
        page.goto(run)
        hours.append(
            int(re.search(r"(\d+):", page.locator(".meta time").get_attribute("title"))[1])
        )
    assert (hours[0] - hours[1]) % 24 == 8
