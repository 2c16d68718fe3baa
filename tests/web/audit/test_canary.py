"""Raw values go in by every way there is. None may be found in anything that comes out or stays."""

import base64
import contextlib
import json
import threading
from urllib.parse import quote

import psutil
import pytest
import redis
from websockets.sync.client import connect

from tests.support.server import TEST_AGENTS, Server
from tests.support.team import Team
from tests.support.waiting import until
from tests.web.audit.crawl import addresses, crawl

EMAIL, PHONE, CARD = "canary.wren@corp.example", "13912345678", "4539578763621486"
BADGE, KEY, USER = "Zorblatt", "sk-" + "Canary0Key1Canary2Key3", "wrenfinch"
CANARIES = (EMAIL, PHONE, CARD, BADGE, KEY, USER, "canary.wren")
SAID = f"I am badge {BADGE}, or just {BADGE}. 邮箱是{EMAIL}，电话{PHONE}."
SAID += f" {KEY} is in /home/{USER}/.env"
OUTSIDE = f"""
import sys, tracer
tracer.init()
sys.path += [{str(TEST_AGENTS)!r}, {str(TEST_AGENTS.parents[1] / "agents")!r}]
from audited import audited
config = {{"tags": [{EMAIL!r}], "metadata": {{{EMAIL!r}: {PHONE}}}}}
config["configurable"] = {{"thread_id": {EMAIL!r}}}
audited().invoke({{"messages": [("user", {SAID!r})]}}, config)
"""


def spellings(value):
    """As text, in a URL, in hexadecimal, and at each of the three offsets of Base64."""
    data = value.encode()
    encoded = [base64.b64encode(b"\0" * shift + data)[4:-4] for shift in range(3)]
    forms = [data, quote(value).encode(), data.hex().encode(), *encoded]
    return [form.lower() for form in forms if len(form) >= 8]


def canaries_in(data):
    data = data.lower()
    return [value for value in CANARIES if any(form in data for form in spellings(value))]


@pytest.fixture(params=["embedded", "team"])
def deployment(request, tmp_path):
    team = request.param == "team"
    with Team(tmp_path) if team else Server(tmp_path, "--agents", TEST_AGENTS, "--no-reload") as it:
        yield it


@contextlib.contextmanager
def overheard(receive):
    """Collect what `receive` returns, on a thread, until the block ends."""
    heard, done = [], threading.Event()

    def listen():
        while not done.is_set():
            with contextlib.suppress(TimeoutError):
                heard.append(receive())

    listener = threading.Thread(target=listen)
    listener.start()
    try:
        yield heard
    finally:
        done.set()
        listener.join()


@contextlib.contextmanager
def broker_traffic(deployment):
    """Every command that Redis gets, or the files of a message that no worker has taken yet."""
    if isinstance(deployment, Team):
        with (
            redis.Redis.from_url(deployment.redis.url).monitor() as monitor,
            overheard(monitor.connection.read_response) as commands,
        ):
            yield commands
        return
    children = psutil.Process(deployment.process.pid).children()
    workers = [each for each in children if "worker" in each.cmdline()]
    for each in workers:
        each.suspend()
    thread = deployment.send("audited", SAID)
    files = until(
        lambda: [f.read_bytes() for f in deployment.data.glob("broker/*.msg")], "a message"
    )
    for each in workers:
        each.resume()
    deployment.wait(thread)
    yield files


def use(deployment):
    """Do everything that takes text. Returns the ids of the threads, and every reply's body."""
    api, bodies = deployment.api, []

    def post(path, **body):
        reply = api.post(path, json=body)
        assert reply.is_success, (path, reply.text)
        bodies.append(reply.content)
        return reply.json()

    first = deployment.wait(post("threads", agent="audited", text=SAID))
    deployment.wait(post(f"threads/{first['id']}/runs", text=f"It will fail for {BADGE}, {PHONE}"))
    blocked = deployment.wait(post("threads", agent="audited", text=f"Charge {CARD}"))
    waiting = deployment.wait(post("threads", agent="audited-approval", text=SAID))
    decision = {"type": "reject", "message": f"Not to {EMAIL}"}
    deployment.wait(post(f"threads/{waiting['id']}/resume", decision=decision))
    base, run = f"threads/{first['id']}", first["runs"][0]["id"]
    bare = deployment.wait(post(f"{base}/replay", without=["badges", "PIIMiddleware[email]"]))
    strict = deployment.wait(post(f"{base}/replay", without=["badges"], mode="strict"))
    fixed = deployment.wait(post(f"{base}/audit/badge-1/fix")["thread"])
    post(f"runs/{run}/notes", text=f"{BADGE} rang from {PHONE}")
    api.put(f"runs/{run}/tags", json={"tags": [BADGE, EMAIL]}).raise_for_status()
    item = api.get(f"{base}/audit").json()["values"][0]
    post("audit/reviews", items=[item["id"]], state="flagged", comment=f"Ask {BADGE} at {EMAIL}")
    post("sets", name="canary", threads=[first["id"]])
    check = post("checks", set="canary", without=["badges"])["id"]
    until(lambda: api.get(f"checks/{check}").json()["finished"], "the check")
    deployment.execute(deployment.bin / "python", "-c", OUTSIDE)
    imported = post("import", **post(f"{base}/export"))
    revealed = api.post(f"{base}/reveal", json={"mask": "‹badge 1›", "reason": f"{EMAIL} asked"})
    assert canaries_in(revealed.content) == [BADGE]
    threads = [each["id"] for each in api.get("threads").json()["items"]]
    assert {each["id"] for each in (first, blocked, waiting, bare, strict, fixed, imported)} < set(
        threads
    )
    for thread in threads:
        post(f"threads/{thread}/export")
    return first["id"], threads, check, bodies


def pages(deployment, first, threads, check):
    runs = [run for thread in threads for run in deployment.thread(thread)["runs"]]
    choices = dict.fromkeys(["token_id", "person_id", "note_id", "place", "code", "handle"], (1,))
    choices |= {"thread_id": threads, "run_id": [run["id"] for run in runs], "check_id": [check]}
    choices |= {
        "name": ["canary", "audited"],
        "agent": ["audited"],
        "key": ["badge-1"],
        "number": [1],
    }
    found = list(addresses(choices))
    for thread in threads:
        found += (f"/api/v1/threads/{thread}?payloads=true", f"/audit?thread={thread}")
        found += (f"{prefix}/compare?a={first}&b={thread}" for prefix in ("", "/api/v1"))
    run = deployment.thread(first)["runs"][0]
    for page in (f"/runs/{run['id']}?span={span['id']}" for span in run["spans"]):
        found += (f"{page}&tab={tab}" for tab in ("changes", "messages", "raw"))
    return crawl(deployment.http, found)


def test_no_raw_value_is_in_any_reply_socket_message_export_log_broker_message_or_file(deployment):
    address = deployment.url.replace("http", "ws") + "/live/all"
    headers = {"Authorization": f"Bearer {deployment.token}"}
    with (
        connect(address, additional_headers=headers, proxy=None) as socket,
        overheard(lambda: socket.recv(timeout=0.1)) as wakeups,
        broker_traffic(deployment) as broker,
    ):
        first, threads, check, bodies = use(deployment)
    outputs = {f"reply {place}": body for place, body in enumerate(bodies)}
    for reply in pages(deployment, first, threads, check):
        assert reply.status_code < 500, reply.url
        outputs[str(reply.url)] = reply.content + repr(reply.headers).encode()
    outputs["sockets"], outputs["broker"] = json.dumps(wakeups).encode(), repr(broker).encode()
    outputs["command"] = deployment.cli("show", first, "--payloads").stdout.encode()
    folders = [deployment.folder]
    if isinstance(deployment, Team):
        folders += (deployment.postgres.folder, deployment.redis.folder)
    for file in (each for folder in folders for each in folder.rglob("*") if each.is_file()):
        with contextlib.suppress(FileNotFoundError):
            outputs[str(file)] = file.read_bytes()

    assert {name: found for name, data in outputs.items() if (found := canaries_in(data))} == {}
    # What should be there is, so the search looked in the right places.
    assert first.encode() in outputs["sockets"]
    assert b"tracer.runner" in outputs["broker"] or b"celery" in outputs["broker"]
    assert sum("‹badge 1›".encode() in data for data in outputs.values()) > 50
    stored = (data for name, data in outputs.items() if "sqlite" in name or "/pg_wal/" in name)
    assert any(first.encode() in data for data in stored)
    for value in CANARIES:
        assert deployment.api.get("runs", params={"q": value}).json()["items"] == []
