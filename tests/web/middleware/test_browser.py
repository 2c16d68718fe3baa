from uuid import uuid4

from playwright.sync_api import expect

from tests.support.axe import serious_violations
from tests.support.script import script
from tests.web.recorded import sent, shout


def test_the_charts_follow_new_runs_and_lead_to_them(server, page):
    agent = uuid4().hex

    def converse():
        sent(server, [shout], name=agent, model=script("Soon, soon.", name="gpt-4o"))

    converse()
    page.goto(f"/middleware?agent={agent}")
    page.get_by_text("24 hours").click()
    page.wait_for_url("**since=24h*")
    expect(page.locator(".plot canvas")).to_have_count(3)
    expect(page.get_by_role("heading", name="Cost")).to_be_visible()
    assert serious_violations(page) == []

    converse()
    expect(page.locator(".stat").first).to_have_text("Runs2")
    expect(page.locator(".plot canvas")).to_have_count(3)

    page.get_by_role("link", name="2 100%").click()
    expect(page.locator("[data-row]")).to_have_count(2)

    page.go_back()
    plot = page.locator(".u-over").first
    box = page.wait_for_function(
        "() => document.querySelector('.u-over')?.getBoundingClientRect().width > 0 && "
        "document.querySelector('.u-over').getBoundingClientRect().toJSON()"
    ).json_value()
    plot.click(position={"x": box["width"] - 2, "y": box["height"] / 2})
    page.wait_for_url(f"**/?agent={agent}&since=*&until=*")
