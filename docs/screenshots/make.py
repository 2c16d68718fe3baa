"""Remakes the screenshots from a new server's examples: `python -m docs.screenshots.make`."""

import tempfile
from pathlib import Path

from playwright.sync_api import Page, expect

from tests.support.browser import chromium, signed_in
from tests.support.server import Server
from tests.support.waiting import until

HERE = Path(__file__).parent
WINDOW = {"viewport": {"width": 1400, "height": 820}, "device_scale_factor": 1.5}


def save(page: Page, name: str) -> None:
    page.mouse.move(0, 0)
    page.screenshot(path=HERE / f"{name}.png")


def tour(page: Page) -> None:
    page.goto("/")
    save(page, "runs")

    page.get_by_text("Hi, this is").click()
    page.get_by_role("navigation", name="Runs of the thread").get_by_role("link").last.click()
    page.locator(".span.model").first.click()
    page.get_by_role("link", name="Messages").click()
    expect(page.locator("#side")).to_contain_text("Sent")
    save(page, "run")

    page.locator(".span-name", has_text="budget").first.click()
    page.get_by_role("button", name="Replay without").click()
    expect(page.locator("main")).to_contain_text("Different because of")
    expect(page.locator(".status.running, .status.queued")).to_have_count(0)
    page.emulate_media(color_scheme="dark")
    save(page, "compare")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), demo=True) as server:
        until(lambda: "The examples have run" in server.log.read_text(), "the examples")
        with chromium() as browser, signed_in(browser, server, **WINDOW) as page:
            tour(page)


if __name__ == "__main__":
    main()
