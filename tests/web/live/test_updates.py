"""A run's page while its events arrive a few at a time."""

import pytest
from langchain.agents.middleware import before_model
from langchain_core.messages import HumanMessage
from playwright.sync_api import expect

from tests.support.script import calls
from tests.web.recorded import idle, in_slices, post, take

# The text of q15's messages is left out, because a test opens another view of one.
_DRAWN = """(html) => {
  const page = html ? new DOMParser().parseFromString(html, "text/html") : document;
  return [...page.querySelectorAll(".span, .signatures, .message")].map((each) => {
    const copy = each.cloneNode(true);
    copy.querySelectorAll("[data-since]").forEach((timer) => timer.remove());
    return each.textContent.includes('"q15"') ? each.id : `${each.className}: ${copy.textContent}`;
  });
}"""


@pytest.fixture
def watch(page, server):
    """Open a run that has just begun. Each step lets it go on, and waits for the page."""

    def begin(taken, size):
        [run], (first, *rest) = taken.runs, in_slices(taken, size)
        post(server, first)
        page.goto(f"/runs/{run}")

        def step(body):
            post(server, body)
            fresh = page.evaluate(_DRAWN, page.request.get(page.url).text())
            page.wait_for_function(f"(fresh) => String(({_DRAWN})()) === String(fresh)", arg=fresh)

        return map(step, rest)

    return begin


def lookups(number):
    return [calls("lookup", {"query": f"q{n}"}) for n in range(number)]


def test_each_update_leaves_what_loading_the_page_anew_would_show(page, watch):
    @before_model
    def late_redactor(state, runtime):
        first = state["messages"][0]
        if len(state["messages"]) > 3 and "Quillfeather" in first.text:
            return {"messages": [HumanMessage("I am [REDACTED_NAME].", id=first.id)]}

    turns = ["I am Ondine Quillfeather."]
    seen = [
        page.locator("#side").inner_text()
        for _ in watch(take([late_redactor, idle], *lookups(3), "Soon.", turns=turns), 3)
    ]
    assert any("shown once the hooks have run" in each for each in seen)
    assert "shown once the hooks have run" not in seen[-1]
    assert "Quillfeather" not in page.content()


def test_what_the_reader_opened_and_scrolled_to_outlasts_updates(page, watch):
    steps = watch(take([idle], *lookups(26), "Done."), 20)
    while page.locator(".message").count() < 36:
        next(steps)
    card = page.locator(".message.ai", has_text='"q15"')
    card.get_by_role("button", name="Raw").click()
    expect(card).to_contain_text('"role": "ai"')
    page.locator("#tree").evaluate("(tree) => tree.scrollTo(0, 100)")
    card.evaluate("(card) => card.scrollIntoView()")
    page.locator("#span-6 .span-name").evaluate("(name) => getSelection().selectAllChildren(name)")
    before = card.bounding_box()
    for _ in steps:
        pass
    expect(page.locator("h1")).to_contain_text("Answered")
    expect(card).to_contain_text('"role": "ai"')
    assert card.bounding_box()["y"] == pytest.approx(before["y"], abs=1)
    assert page.locator("#tree").evaluate("(tree) => tree.scrollTop") == 100
    assert page.evaluate("String(getSelection())") == "idle"


def test_panes_that_are_at_their_end_follow_the_run(page, watch):
    steps = watch(take([idle], *lookups(20), "Done."), 30)
    while page.locator(".span").count() < 35:
        next(steps)
    page.locator(".span").last.scroll_into_view_if_needed()
    for _ in steps:
        expect(page.locator(".span").last).to_be_in_viewport()
    expect(page.locator(".message").last).to_be_in_viewport()
