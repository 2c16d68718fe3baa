"""Prepares the data, then keeps a web process and a Celery worker running until told to stop."""

import contextlib
import os
import signal
import socket
import sys
import threading
import time

import click
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from tracer import home
from tracer.cli.serve.children import Child
from tracer.cli.serve.sources import Sources
from tracer.runner import catalog, queue
from tracer.store.access import people, tokens
from tracer.store.access.roles import Role
from tracer.store.models import Thread

# With -P, a file in the current folder cannot shadow one of Tracer's imports.
_PYTHON = [sys.executable, "-P"]
_WEB = [*_PYTHON, "-m", "tracer.cli.serve.web"]
_WORKER = [
    *_PYTHON,
    # Celery's warning advises an option that `tracer serve` lacks, so `_greet` gives its own.
    *("-W", "ignore:You're running the worker with superuser privileges"),
    *("-m", "celery", "--quiet", "--app", "tracer.runner.celery:app", "worker", "--beat"),
]
_TICK_SECONDS = 0.2


def run(listener: socket.socket, *, demo: bool, reload: bool) -> None:
    first_start = _prepare()
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    sources = Sources(settings.TRACER_AGENTS if reload else [])

    with contextlib.ExitStack() as children:
        descriptor = listener.fileno()
        web = Child("web server", [*_WEB, str(descriptor)], [descriptor])
        children.callback(web.stop)
        # The worker is stopped first, so that the web server can take its last recordings.
        worker = Child("worker", _WORKER)
        children.callback(worker.stop, busy=_running_jobs)
        _greet()
        threading.Thread(target=_follow_up, args=[demo and first_start], daemon=True).start()
        while not stopping.is_set():
            if sources.changed():
                click.echo("An agent's file changed. Loading the agents again.")
                worker.retire()
            web.tend()
            worker.tend()
            time.sleep(_TICK_SECONDS)
        click.echo("\nStopping.")


def _prepare() -> bool:
    """Bring the database up to date. Return whether this is the first start."""
    call_command("prepare")
    catalog.forget_workers()
    earlier = home.local_server()
    # Programs that are running hold the earlier token, so it stays for as long as it is valid.
    if earlier and tokens.identify(earlier.token):
        token = earlier.token
    else:
        _, token = tokens.create(people.OWNER, Role.ADMIN, by=people.OWNER)
    home.announce(home.Server(settings.TRACER_URL, token))
    return not Thread.objects.exists() and earlier is None


def _running_jobs() -> bool:
    """Celery takes seconds to notice that it is idle and may stop."""
    catalog.forget_workers()
    return queue.unfinished().filter(state=queue.RUNNING).exists()


def _greet() -> None:
    link = people.sign_in_link(people.owner(), by=people.OWNER)
    click.echo(
        f"\nTracer is starting. Open this link to sign in (it works once):\n\n"
        f"    {click.style(link, bold=True)}\n\n"
        f"Its data is in {settings.TRACER_DATA}. Press Ctrl+C to stop.\n"
    )
    if os.geteuid() == 0:
        click.echo("Warning: Tracer is running as root, and so will your agents' tools.\n")


def _follow_up(demo: bool) -> None:
    """Once a worker is up, say what it loaded, and fill an empty dashboard."""
    with contextlib.closing(connection):
        while not catalog.worker_ready():
            time.sleep(_TICK_SECONDS)
        names = ", ".join(agent.name for agent in catalog.agents())
        click.echo(f"Ready. Agents: {names or 'none'}.")
        if demo:
            from tracer.runner.demo import fill

            fill()
            click.echo("The examples have run.")
