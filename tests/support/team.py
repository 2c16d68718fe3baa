"""The team deployment: the commands and variables of docker-compose.yml, as plain processes."""

import contextlib
import os
import re
import signal
import subprocess

import psutil
import yaml

from tests.support import services
from tests.support.server import ROOT, TEST_AGENTS, Deployment, clean_environment
from tests.support.waiting import free_port

COMPOSE_FILE = ROOT / "docker-compose.yml"


def generate_secrets(folder):
    subprocess.run(["make", "-s", "-f", ROOT / "Makefile", ".env"], cwd=folder, check=True)
    return dict(line.split("=") for line in (folder / ".env").read_text().split())


def compose_services(variables):
    """The file's services, with the three forms of substitution that it uses."""

    def substitute(match):
        value = variables.get(match["name"], "")
        if match["form"] == "?":
            return variables[match["name"]]
        return value and match["word"] if match["form"] == "+" else value or match["word"]

    pattern = r"\$\{(?P<name>\w+):(?P<form>[-+?])(?P<word>[^}]*)\}"
    text = yaml.safe_dump(yaml.safe_load(COMPOSE_FILE.read_text()), default_style='"', width=1e6)
    return yaml.safe_load(re.sub(pattern, substitute, text))["services"]


class Team(Deployment):
    """Two web servers, two workers and the scheduler. Workers record through the first web server.

    `url` is the second one, so whatever a test sees live has crossed Redis.
    """

    NAMES = ("web-1", "web-2", "worker-1", "worker-2", "scheduler")

    def __init__(self, folder, env=None):
        self.folder = folder
        self.log = folder / "server.log"
        self.ports = {"web-1": free_port(), "web-2": free_port()}
        self.port = self.ports["web-2"]
        self.url = f"http://127.0.0.1:{self.port}"
        self.variables = generate_secrets(folder) | {
            "TRACER_PUBLIC_URL": self.url,
            "TRACER_AGENTS_FOLDER": str(TEST_AGENTS),
            "TRACER_WEB_PROCESSES": "1",
            **(env or {}),
        }
        self.services = compose_services(self.variables)
        self.processes = {}

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self.postgres = stack.enter_context(services.PostgreSQL())
            self.redis = stack.enter_context(services.Redis(self.variables["REDIS_PASSWORD"]))
            self.database = self.postgres.new_database()
            stack.callback(self.kill, *self.NAMES)
            self.environment = self.environment_of("migrate")
            self.execute(*self.command_of("migrate"))
            token = self.manage("createtoken", "tests", "--role=admin").stdout.strip()
            self.environment |= {"TRACER_URL": self.url, "TRACER_TOKEN": token}
            self.connect(token)
            self.start(*self.NAMES)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def on_loopback(self, text, web="web-1"):
        """Put this machine's addresses and folders in place of the containers'."""
        for inside, here in {
            "postgres:5432/tracer": self.database.partition("@")[2],
            "redis:6379": f"127.0.0.1:{self.redis.port}",
            "web:8000": f"127.0.0.1:{self.ports[web]}",
        }.items():
            text = text.replace(inside, here)
        return str(TEST_AGENTS) if text == "/agents" else text

    def command_of(self, name):
        program, *arguments = self.services[name.partition("-")[0]]["command"]
        return [self.bin / program, *arguments]

    def environment_of(self, name):
        listed = self.services[name.partition("-")[0]]["environment"]
        found = {key: self.on_loopback(value) for key, value in listed.items()}
        found["TRACER_DATA"] = str(self.folder / name)
        if name in self.ports:
            found |= {"UVICORN_HOST": "127.0.0.1", "UVICORN_PORT": str(self.ports[name])}
        return clean_environment() | self.variables | found

    def start(self, *names):
        with self.log.open("a") as log:
            for name in names:
                self.processes[name] = subprocess.Popen(
                    self.command_of(name),
                    env=self.environment_of(name),
                    cwd=self.folder,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        self.await_health()

    def _ready(self):
        assert all(each.poll() is None for each in self.processes.values()), self.log.read_text()
        return all(self.healthy(f"http://127.0.0.1:{port}") for port in self.ports.values())

    def kill(self, *names):
        """As `docker kill` does: every process of the service ends at once."""
        for name in set(names) & set(self.processes):
            process = self.processes.pop(name)
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    @contextlib.contextmanager
    def down(self, part):
        names = [name for name in self.NAMES if part in (name.partition("-")[0], "everything")]
        self.kill(*names)
        yield
        if part == "everything":
            self.postgres.restart()
            self.redis.restart()
        self.start(*names)

    @contextlib.contextmanager
    def disk_full(self):
        postgres = psutil.Process(self.postgres.process.pid)
        with services.writes_fail([postgres, *postgres.children()], self.postgres.user):
            yield
        self.postgres.restart()  # PostgreSQL stops itself when it cannot write its log.

    def roots(self):
        return [process.pid for process in self.processes.values()]
