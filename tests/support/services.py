"""A real PostgreSQL and a real Redis on loopback.

`python -m tests.support.services COMMAND...` runs a command, such as pytest, with
TEST_DATABASE_URL set to a temporary PostgreSQL.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest
import redis

from tests.support.waiting import free_port, until


def program(name, *folders):
    """Find a program, or skip the test that needs it."""
    path = os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


@contextlib.contextmanager
def writes_fail(processes, user=None):
    """Let these processes of one user write no byte to any file, as on a full disk."""

    def limit(size):
        for process in processes:
            command = [program("prlimit"), f"--pid={process.pid}", f"--fsize={size}:"]
            subprocess.run(command, user=user, capture_output=True)

    limit(0)
    try:
        yield
    finally:
        limit("unlimited")


class Service:
    stop_signal = signal.SIGTERM
    user = None

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="tracer-service-"))
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self.process = subprocess.Popen(
            self.command(),
            user=self.user,
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        until(self.answers, type(self).__name__)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()


class PostgreSQL(Service):
    stop_signal = signal.SIGQUIT  # As abrupt as a crash: the next start recovers from the log.
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.

    def __init__(self):
        initdb = program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
        super().__init__()
        self.bin = Path(initdb).resolve().parent
        self.url = f"postgresql://tracer@127.0.0.1:{self.port}/postgres"
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["--username=tracer", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8"]
        subprocess.run(
            [initdb, "--no-sync", *options, "data"],
            user=self.user,
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def command(self):
        listen = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [self.bin / "postgres", "-D", "data", "-F", *listen]

    def answers(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        """Create an empty database and return its URL."""
        name = f"tracer_{uuid.uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url.removesuffix("postgres") + name


class Redis(Service):
    stop_signal = signal.SIGKILL

    def __init__(self, password=""):
        self.password = password
        self.program = program("redis-server")
        super().__init__()
        self.url = f"redis://:{password}@127.0.0.1:{self.port}/0"

    def command(self):
        listen = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return [self.program, *listen, "--save", "", "--requirepass", self.password]

    def answers(self):
        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.ConnectionError:
            return False


if __name__ == "__main__":
    with PostgreSQL() as database:
        status = subprocess.call(sys.argv[1:], env=os.environ | {"TEST_DATABASE_URL": database.url})
    sys.exit(status)
