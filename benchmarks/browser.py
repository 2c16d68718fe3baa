"""What a person waits for in Chromium: a live hook, and a replay's result."""

import os
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import before_model
from langchain_core.tools import tool

import tracer
from benchmarks import batches, servers, workload
from benchmarks.harness import Bench, milliseconds, percentile, table
from tests.support.browser import chromium

_RUNS, _ROUNDS, _REPLAYS = 20, 40, 200
_WATCH = """() => {
  window.seen = [];
  new MutationObserver(() => {
    const names = [...document.querySelectorAll("#tree .span-name")];
    const shown = names.filter((name) => name.textContent === "probe").length;
    while (seen.length < shown) seen.push(Date.now());
  }).observe(document.body, {childList: true, subtree: true});
}"""


def live(bench: Bench) -> None:
    began: list[float] = []
    watching = threading.Event()

    @before_model
    def probe(state: Any, runtime: Any) -> None:
        if state["messages"][0].text.startswith("watched"):
            began.append(time.time() * 1000)
        watching.wait()

    @tool
    def search(query: str) -> str:
        """Takes about as long as a quick model or service."""
        time.sleep(random.uniform(0.3, 0.7))
        return query

    with servers.tracer(bench) as server, chromium() as browser, ThreadPoolExecutor(_RUNS) as pool:
        tracer.init(server.url, server.token)
        model = workload.FakeModel(model_name="fake", tool_rounds=_ROUNDS, answer_bytes=200)
        for name in ("watched", *["other"] * (_RUNS - 1)):
            agent = create_agent(model, [search], middleware=[probe], name=name)
            pool.submit(agent.invoke, {"messages": [f"{name}: go"]})
        try:
            server.await_count("SELECT count(*) FROM store_run", _RUNS)
            thread = server.query("SELECT id FROM store_thread WHERE agent = 'watched'")
            page = _page(browser, server)
            page.goto(f"/threads/{thread}")
            page.wait_for_timeout(1000)
            page.evaluate(_WATCH)
        finally:
            watching.set()
        page.wait_for_function(f"() => seen.length > {_ROUNDS}", timeout=300_000, polling=500)
        delays = [at - start for start, at in zip(began, page.evaluate("seen"), strict=True)][1:]
        pool.shutdown()
        tracer.flush()
    row = [_RUNS, median(delays), percentile(delays, 0.95)]
    table("From a hook's start to the page, ms", ["Runs going", "Median", "p95"], [row])


def replay(bench: Bench) -> None:
    with servers.tracer(bench) as server:
        short = workload.WORKLOADS["short"]
        batches.post(server, batches.recorded(short, range(_REPLAYS), together=20))
        thread = server.query("SELECT id FROM store_thread")
        with chromium() as browser, closing(_page(browser, server)) as page:

            def click() -> None:
                page.get_by_role("button", name="Replay", exact=True).click()
                page.get_by_text("Identical").first.wait_for()

            times = []
            for _ in range(6):
                page.goto(f"/threads/{thread}/replay")
                times.append(milliseconds(click))
        check = [Path(sys.executable).with_name("tracer"), "check", "--agent", "support"]
        options = {"env": os.environ | {"TRACER_DATA": str(server.folder)}, "check": True}
        check += ["--last", str(_REPLAYS)]
        bulk = milliseconds(lambda: subprocess.run(check, stdout=subprocess.DEVNULL, **options))
    rows = [
        ["One short thread, from the click to the verdict (median)", median(times)],
        [f"`tracer check` on {_REPLAYS} short threads", bulk],
    ]
    table("Offline replay, ms", ["What", "Time"], rows)


def _page(browser: Any, server: servers.Running) -> Any:
    with server.client() as api:
        [owner] = api.get("/api/v1/people").json()["items"]
        link = api.post(f"/api/v1/people/{owner['id']}/link").json()["link"]
    page = browser.new_page(base_url=server.url)
    page.goto(link)
    return page
