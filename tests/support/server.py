"""A real `tracer serve`, and the ways in which a user talks to it."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
from websockets.sync.client import connect

from tests.support.services import writes_fail
from tests.support.waiting import PATIENCE_SECONDS, free_port, until

ROOT = Path(__file__).resolve().parents[2]
TEST_AGENTS = ROOT / "tests" / "agents"
BIN = Path(sys.executable).parent


def clean_environment():
    """This process's variables, without those that only the test run itself needs."""
    return {name: value for name, value in os.environ.items() if not name.startswith("DJANGO_")}


def _path(thread):
    return f"threads/{thread if isinstance(thread, str) else thread['id']}"


class Deployment:
    """What a user can do with a Tracer at `url`, however it was started.

    `api` is an HTTP client for /api/v1/, and `http` one for pages. Both send the admin's token.
    """

    url: str
    token: str
    environment: dict
    bin = BIN

    def connect(self, token):
        self.token = token
        self.api = self.client(token)
        self.http = self.client(token, "/")

    def client(self, token, prefix="/api/v1/"):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.Client(
            base_url=self.url + prefix, headers=headers, timeout=PATIENCE_SECONDS, trust_env=False
        )

    def token_for(self, role):
        reply = self.api.post("tokens", json={"name": role, "role": role})
        return reply.raise_for_status().json()["token"]

    def sign_in_link(self, role="admin"):
        """A one-time link for the owner, or for a person who is named after another role."""
        name = "owner" if role == "admin" else role
        known = {person["name"]: person for person in self.api.get("people").json()["items"]}
        person = (
            known.get(name) or self.api.post("people", json={"name": name, "role": role}).json()
        )
        return self.api.post(f"people/{person['id']}/link").raise_for_status().json()["link"]

    def execute(self, *command, check=True, **options):
        """Run a program that finds this server through its environment."""
        options = {"env": self.environment, "timeout": PATIENCE_SECONDS} | options
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
        assert done.returncode == 0 or not check, done.stdout + done.stderr
        return done

    def cli(self, *arguments, **options):
        return self.execute(self.bin / "tracer", *arguments, **options)

    def cli_json(self, *arguments):
        return json.loads(self.cli(*arguments, "--json", check=False).stdout)

    def manage(self, *arguments, **options):
        return self.execute(self.bin / "python", ROOT / "manage.py", *arguments, **options)

    def thread(self, thread):
        """The JSON of a thread, given its id or any JSON that holds the id."""
        return self.api.get(_path(thread)).raise_for_status().json()

    def wait(self, thread):
        """Wait until nothing in the thread is queued or running, and return its JSON."""

        def finished():
            return not self.api.get(f"{_path(thread)}/progress").raise_for_status().json()["busy"]

        until(finished, "the thread's runs to end")
        return self.thread(thread)

    def send(self, agent, text, thread=None, **fields):
        """Start a thread, or continue one, without waiting. Return the API's reply."""
        if thread is None:
            reply = self.api.post("threads", json={"agent": agent, "text": text, **fields})
        else:
            reply = self.api.post(f"{_path(thread)}/runs", json={"text": text, **fields})
        assert reply.is_success, reply.text
        return reply.json()

    def run(self, agent, text, thread=None, **fields):
        return self.wait(self.send(agent, text, thread, **fields))

    def watch(self, **options):
        """Open the socket that the run list listens on."""
        return connect(
            f"ws://127.0.0.1:{self.port}/live/all",
            additional_headers={"Authorization": f"Bearer {self.token}"},
            **{"proxy": None, "close_timeout": 0, "max_queue": None, **options},
        )

    def await_health(self):
        until(self._ready, f"the server to be ready (see {self.log})")

    def crash(self, part):
        """kill -9 "web", "worker" or "everything", and wait until it has been started again."""
        with self.down(part):
            pass

    def family(self):
        """Every process of the deployment."""
        roots = [psutil.Process(pid) for pid in self.roots()]
        return roots + [child for root in roots for child in root.children(recursive=True)]

    def healthy(self, url=None):
        try:
            return httpx.get(f"{url or self.url}/healthz", trust_env=False).status_code == 200
        except httpx.TransportError:
            return False


class Server(Deployment):
    """`tracer serve` on its own port, with its data and its log under `folder`."""

    def __init__(self, folder, *arguments, env=None, demo=False, bin=BIN):
        self.bin = bin
        self.folder = folder
        self.data = folder / "data"
        self.log = folder / "server.log"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.arguments = [*map(str, arguments), *([] if demo else ["--no-demo"])]
        self.environment = clean_environment() | {"TRACER_DATA": str(self.data)} | (env or {})
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = [self.bin / "tracer", "serve", "--port", str(self.port), *self.arguments]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command, env=self.environment, cwd=self.folder, stdout=log, stderr=log
            )
        self.await_health()
        self.connect(json.loads((self.data / "server.json").read_text())["token"])
        return self

    def _ready(self):
        log = self.log.read_text()
        assert self.process.poll() is None, log
        assert log.count("ended with status 1.") < 2, log
        return self.healthy()

    def stop(self):
        if self.process:
            self.process.send_signal(signal.SIGCONT)
            self.process.terminate()
            self.process.wait(PATIENCE_SECONDS)

    def roots(self):
        return [self.process.pid]

    def disk_full(self):
        return writes_fail(self.family())

    def child(self, part):
        """The supervisor's "web" or "worker" process."""
        word = {"web": "tracer.cli.serve.web", "worker": "worker"}[part]
        children = psutil.Process(self.process.pid).children()
        return next(child for child in children if word in child.cmdline())

    @contextlib.contextmanager
    def down(self, part):
        # Paused, the supervisor cannot start anything before the block ends.
        self.process.send_signal(signal.SIGSTOP)
        for victim in self.family() if part == "everything" else [self.child(part)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                victim.kill()
        yield
        if part == "everything":
            self.process.wait()
            self.start()
        else:
            self.process.send_signal(signal.SIGCONT)
            until(lambda: not victim.is_running(), f"the {part} to be replaced")
            self.await_health()
