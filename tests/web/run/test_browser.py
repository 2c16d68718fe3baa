"""The run page in Chromium: the questions that people bring to it, the keys, and large things."""

import re
from base64 import b64encode

import pytest
from langchain.agents.middleware import before_model
from langchain_core.tools import tool
from playwright.sync_api import expect

from tests.support.axe import serious_violations
from tests.support.script import calls, script
from tests.web.recorded import idle, sent, shout, ten_middleware

ONE_PIXEL = bytes.fromhex("47494638396101000100800000000000ffffff2c00000000010001000002024401003b")


@pytest.fixture(scope="module")
def trips(server):
    """Threads on a stack of ten middleware, each known by its last message."""
    threads = [
        (["A quick trip"], ["Rome."]),
        (["Reset my password"], ["No."]),
        (["My name is Kim", "Oslo?", "Who am I?"], ["Hello.", "Cold.", "I forget."]),
        (["Look slowly"], ["Found."]),
        (["Keep trying"], [*[ConnectionError("down")] * 8, "At last."]),
        (["Once again"], ["Again."]),
    ]
    return {
        turns[-1]: sent(
            server, ten_middleware(script(name="small")), *replies, turns=turns, name="trips"
        )[-1]
        for turns, replies in threads
    }


@pytest.fixture
def open_trip(page, trips):
    """The first of the two clicks."""

    def click(text):
        page.goto("/?agent=trips")
        page.get_by_text(text, exact=True).click()
        page.wait_for_url(trips[text])

    return click


def row(page, name):
    return page.locator(".span[data-row]").filter(
        has=page.get_by_role("link", name=name, exact=True)
    )


def test_which_middleware_changed_the_model(page, open_trip):
    open_trip("A quick trip")
    page.get_by_text("model → small").click()
    expect(page.locator(".side-head h2")).to_have_text("thrift")
    expect(page.locator("#side")).to_contain_text("large → small")


def test_why_the_run_ended_without_a_model_call(page, open_trip):
    open_trip("Reset my password")
    expect(page.locator("h1")).to_contain_text("Stopped by firewall")
    expect(page.locator(".ghost", has_text="large")).to_contain_text("skipped by the jump")
    page.get_by_role("link", name="Show where").click()
    expect(page.locator("#side")).to_contain_text("It jumped to end")


def test_who_removed_my_first_message(page, open_trip):
    open_trip("Who am I?")
    first = page.locator(".entry", has_text="My name is Kim")
    expect(first.locator(".message.removed")).to_be_visible()
    first.get_by_role("link", name="Removed by window").click()
    expect(page.locator("#side")).to_contain_text("Removed user message 1")


def test_which_hook_is_slow_by_itself(page, open_trip):
    open_trip("Look slowly")
    page.get_by_role("link", name=re.compile("Slowest hook")).click()
    expect(page.locator(".side-head h2")).to_have_text("geo_lookup")


def test_why_nine_model_calls(page, open_trip):
    open_trip("Keep trying")
    expect(page.get_by_label("Findings")).to_contain_text(re.compile("patient.*stubborn.*3 × 3"))
    expect(row(page, "large")).to_have_count(9)


def test_why_my_limit_did_not_stop_the_run(page, open_trip):
    open_trip("Once again")
    page.get_by_role("listitem").filter(has_text="Jump ignored").get_by_text("Evidence").click()
    expect(page.locator(".side-head h2")).to_have_text("quota")
    expect(page.locator("#side")).to_contain_text("can_jump_to")


def test_the_keys_walk_fold_and_switch_views_and_the_address_keeps_it_all(page, trips):
    page.goto(trips["A quick trip"])
    selected = page.locator(".side-head h2")
    page.keyboard.press("j")
    expect(selected).to_have_text("geo_lookup")
    page.keyboard.press("n")
    expect(selected).to_have_text("persona")
    page.keyboard.press("4")
    expect(page.locator("#side .code")).to_contain_text("You are a travel agent.")
    page.keyboard.press("f")
    expect(row(page, "geo_lookup")).to_have_count(0)
    page.keyboard.press("ArrowLeft")
    expect(row(page, "thrift")).to_have_count(0)

    page.reload()
    expect(page.locator("#side .code")).to_contain_text("You are a travel agent.")
    expect(page.locator(".span[data-row]")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(page.get_by_role("region", name="Conversation")).to_contain_text("A quick trip")


def test_a_note_and_a_tag_are_kept_and_can_be_found(page, server):
    [run] = sent(server, [idle], turns=["Annotate me"])
    page.goto(run)
    page.locator("#notes summary").click()
    page.get_by_label("Note", exact=True).fill("Saw a <b>zebra</b>")
    page.get_by_role("button", name="Add the note").click()
    expect(page.locator("#notes p.text")).to_have_text("Saw a <b>zebra</b>")
    expect(page.get_by_label("Note", exact=True)).to_have_value("")
    page.get_by_label("Tag", exact=True).fill("needs review")
    page.keyboard.press("Enter")
    expect(page.locator(".meta")).to_contain_text("needs review")
    page.goto("/?q=zebra&tag=needs+review")
    expect(page.locator("tr[data-row]")).to_contain_text(["Annotate me"])


def test_an_edited_approval_runs_the_tool_as_edited_and_names_who_decided(page, server):
    page.goto(f"/threads/{server.run('support', 'Please refund order A-1002')['id']}")
    expect(page.locator("h1")).to_contain_text("Waiting for approval")
    page.get_by_text("Edit", exact=True).click()
    arguments = page.get_by_label("Edited arguments")
    edited = arguments.input_value().replace("A-1002", "A-1001")
    arguments.fill("{oops")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#toasts")).to_contain_text("not valid JSON")
    page.errors.clear()

    arguments.fill(edited)
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#side .notice")).to_contain_text(
        re.compile(r"owner\s+edited.*A-1001", re.S)
    )
    expect(page.locator(".message.tool")).to_contain_text("A-1001")


def test_a_hooks_own_question_is_answered_once(page, server):
    page.goto(f"/threads/{server.run('doorman', 'Knock')['id']}")
    waiting = page.url
    expect(page.locator(".approval")).to_contain_text("Who is there?")
    page.get_by_label("Answer").fill("Kim")
    page.keyboard.press("Enter")
    expect(page.locator(".message.ai")).to_contain_text("Welcome, Kim.")
    assert server.http.post(f"{waiting}/decide", data={"message-0": "Lee"}).status_code == 409
    page.goto(waiting)
    expect(page.locator("h1")).to_contain_text("Paused, then resumed")


def test_an_admin_erases_a_thread_after_confirming(page, server):
    [run] = sent(server, [])
    page.goto(run)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("More actions").click()
    page.get_by_role("button", name="Erase the thread").click()
    expect(page).to_have_url("/")
    assert server.http.get(run).status_code == 404


def test_recorded_markup_runs_nothing_and_loads_nothing_but_its_own_picture(page, server):
    markup = "<script>document.title='x'</script><img src=/outside> ![a](/outside) **bold**"
    blocks = [
        {"type": "text", "text": markup},
        {"type": "image", "url": "/outside"},
        {"type": "image", "base64": b64encode(ONE_PIXEL).decode(), "mime_type": "image/gif"},
    ]
    [run] = sent(server, [], markup, turns=[blocks])
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(run)
    expect(page.locator(".message img")).to_have_js_property("naturalWidth", 1)
    expect(page.locator(".message.ai strong")).to_have_text("bold")
    expect(page.locator(".message.ai")).to_contain_text("<script>")
    assert [url for url in requested if "outside" in url or not url.startswith(server.url)] == []


def test_a_large_tool_result_is_loaded_as_it_is_read(page, server):
    @tool
    def dump() -> str:
        """Return a lot."""
        return "a line of a log\n" * 330_000

    [run] = sent(server, [], calls("dump", {}), "Read.", tools=[dump])
    assert len(page.goto(run).body()) < 50_000
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".message.tool [hx-get*='start=103000']")).to_be_attached()


def test_a_long_tree_is_loaded_as_it_is_scrolled(page, server):
    hooks = [before_model(name=f"hook{n}")(lambda state, runtime: None) for n in range(18)]
    [run] = sent(server, hooks, *[calls("lookup", {"query": "a"}) for _ in range(30)], "Done.")
    page.goto(run)
    expect(page.locator("#chunk-4 .span")).to_have_count(0)
    page.locator("#chunk-4").scroll_into_view_if_needed()
    expect(page.locator("#chunk-4 .span")).to_have_count(100)
    page.goto(f"{run}?span=333")
    expect(page.locator("#span-333")).to_be_in_viewport()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_pages_are_accessible(open_page, server, trips, scheme):
    page = open_page(server, color_scheme=scheme)
    [edited] = sent(server, [shout], "It ships soon.")
    nine = trips["Keep trying"]
    tabs = [f"{nine}?span=9&tab={tab}" for tab in ("changes", "messages", "raw", "source")]
    for address in ["/", "/connect", trips["Reset my password"], f"{edited}?span=1", *tabs]:
        page.goto(address)
        assert serious_violations(page) == [], address


def test_a_half_typed_message_outlasts_a_look_at_a_hook(page, server):
    page.goto(f"/threads/{server.run('editor', 'Hello')['id']}")
    page.get_by_label("Next message").fill("And then")
    page.locator(".span-name").first.click()
    page.get_by_role("link", name="Conversation").click()
    expect(page.get_by_label("Next message")).to_have_value("And then")


def test_a_message_that_two_views_share_is_shown_in_both(page, server):
    [run] = sent(server, [idle], "Goodbye.", turns=["Good day."])
    page.goto(f"{run}?span=0&tab=messages")
    row(page, "large").click()
    expect(page.locator(".message-body")).to_have_text(["Good day.", "Goodbye."])
    page.keyboard.press("Escape")
    expect(page.get_by_label("Conversation").locator(".message")).to_have_count(2)
