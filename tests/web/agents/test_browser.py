from playwright.sync_api import expect

from tests.support.axe import serious_violations


def test_a_thread_is_started_with_a_context_from_the_agents_page(page):
    page.goto("/agents")
    assert serious_violations(page) == []
    page.get_by_role("link", name="hr-assistant", exact=True).click()
    expect(page.get_by_role("img", name="loop_guard.before_model can jump to end")).to_be_visible()
    page.locator("summary", has_text="tools_by_role").click()
    expect(page.get_by_text("def tools_by_role")).to_be_visible()
    assert serious_violations(page) == []

    message, context = page.get_by_label("Message"), page.get_by_label("Runtime context, as JSON")
    message.fill("What is the salary of Sam?")
    context.fill('{"role": manager}')
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#toasts")).to_contain_text("The context")
    expect(message).to_have_value("What is the salary of Sam?")
    page.errors.clear()

    context.fill('{"name": "Kim", "role": "manager"}')
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_text("$72,000").first).to_be_visible()
