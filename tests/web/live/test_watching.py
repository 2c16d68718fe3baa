"""Pages that follow a run in a real worker."""

from uuid import uuid4

from playwright.sync_api import expect


def test_a_message_is_watched_as_it_runs_then_replayed_without_one_middleware(page, server):
    knock = f"knock-{uuid4().hex[:6]}"
    page.goto("/")
    page.get_by_role("button", name="New thread").click()
    page.locator("#new-thread select").select_option("gated")
    page.get_by_label("Message", exact=True).fill(knock)
    page.keyboard.press("Enter")

    expect(page.locator("h1")).to_contain_text("In gate.before_model")
    expect(page.locator(".span-name")).to_have_text(["greeter", "gate"])
    expect(page.locator(".span.is-running [data-since]")).to_contain_text(" s")
    page.get_by_label("Next message").fill("Half typed")

    (server.data / knock).touch()
    expect(page.locator("h1")).to_contain_text("Answered")
    expect(page.locator(".message.ai")).to_contain_text("Yours, the gatekeeper.")
    expect(page.get_by_label("Next message")).to_have_value("Half typed")
    expect(page.get_by_label("Next message")).to_be_focused()

    page.locator(".span-name", has_text="signature").click()
    page.get_by_role("button", name="Replay without").click()
    page.wait_for_url("/compare?*")
    expect(page.locator("main :is(del, ins)").first).to_contain_text("gatekeeper")


def test_the_list_says_what_a_run_is_doing_and_its_page_cancels_it(page, server):
    page.goto("/?agent=gated")
    server.send("gated", "never-opened")
    page.get_by_role("link", name="In gate.before_model").click()
    page.get_by_role("button", name="Cancel run").click()
    expect(page.locator("h1")).to_contain_text("Cancelled")
    expect(page.locator("[data-since]")).to_have_count(0)


def test_a_lost_connection_is_shown_and_nothing_is_missed_or_deselected(page, server):
    knock, sockets, cut = f"knock-{uuid4().hex[:6]}", [], False

    def relay(socket):
        if cut:
            socket.close()
        else:
            sockets.append(socket)
            socket.connect_to_server()

    page.route_web_socket("**/live/*", relay)
    thread = server.send("gated", knock)
    page.goto(f"/threads/{thread['id']}")
    page.locator(".span-name", has_text="greeter").click()
    expect(page.locator("body")).to_have_attribute("data-connection", "live")

    cut = True
    sockets[0].close()
    expect(page.locator("#connection")).to_be_visible()
    (server.data / knock).touch()
    server.wait(thread)

    cut = False
    expect(page.locator("#connection")).to_be_hidden()
    expect(page.locator(".span[data-row]")).to_have_count(4)
    expect(page.locator(".span[aria-current]")).to_contain_text("greeter")
    expect(page.locator(".side-head h2")).to_have_text("greeter")


def test_the_next_message_continues_the_thread(page, server):
    page.goto(f"/threads/{server.run('support', 'Hello')['id']}")
    page.keyboard.press("m")
    page.keyboard.type("Where is order A-1001? I am jo@corp.example")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Breadcrumb")).to_contain_text("Run 2 of 2")
    expect(page.locator("h1")).to_contain_text("Answered")
    expect(page.locator(".message.tool")).to_contain_text("A-1001")
    assert "jo@corp" not in page.content()


def test_a_reply_streams_in_but_half_an_address_does_not(page, server):
    knock = f"knock-{uuid4().hex[:6]}"
    page.goto(f"/threads/{server.send('hesitant', knock)['id']}")
    expect(page.locator("#streamed")).to_contain_text("Dear guest, write to")
    assert "desk" not in page.content()
    (server.data / knock).touch()
    expect(page.locator("h1")).to_contain_text("Answered")
    expect(page.locator(".message.ai")).to_contain_text("write to ‹email 1› today.")
