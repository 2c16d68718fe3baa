"""Unchanged programs of each kind, recorded by `tracer.init()` into a real server."""

import sys
import textwrap
import uuid

import pytest

from tests.support.server import TEST_AGENTS

PREAMBLE = f"""
import sys
sys.path.insert(0, {str(TEST_AGENTS)!r})
from own_programs import build
import tracer
tracer.init()
CONFIG = {{"configurable": {{"thread_id": sys.argv[1]}}, "tags": [sys.argv[1]]}}
ASKED = {{"messages": ["I am li@corp.example."]}}
"""

PROGRAMS = {
    "script": """
        agent = build()
        agent.invoke(ASKED, CONFIG)
        agent.invoke(ASKED, CONFIG)
    """,
    "notebook": """
        from IPython.core.interactiveshell import InteractiveShell

        shell = InteractiveShell.instance(user_ns=dict(globals()))
        run = "await agent.ainvoke(ASKED, CONFIG)"
        for cell in ("agent = build()", run, "tracer.init()", run):
            shell.run_cell(cell).raise_error()
    """,
    "fastapi": """
        from fastapi import FastAPI
        from fastapi.testclient import TestClient

        app, agent = FastAPI(), build()

        @app.post("/async")
        async def ask() -> str:
            return (await agent.ainvoke(ASKED, CONFIG))["messages"][-1].text

        @app.post("/sync")
        def ask_in_a_thread() -> str:
            return agent.invoke(ASKED, CONFIG)["messages"][-1].text

        with TestClient(app) as client:
            assert [client.post(path).json() for path in ("/async", "/sync")] == ["Noted."] * 2
    """,
    "django": """
        import django
        from django.conf import settings
        from django.http import HttpResponse
        from django.test import Client
        from django.urls import path

        settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"])
        django.setup()
        agent = build()

        def ask(request):
            return HttpResponse(len(agent.invoke(ASKED, CONFIG)["messages"]))

        urlpatterns = [path("", ask)]
        assert [Client().get("/").content for _ in range(2)] == [b"2", b"4"]
    """,
    "celery": """
        import os, signal
        from celery import Celery

        folders = dict.fromkeys(("data_folder_in", "data_folder_out"), os.getcwd())
        app = Celery(broker="filesystem://", broker_transport_options=folders)
        agent = build()

        @app.task
        def ask():
            agent.invoke(ASKED, CONFIG)
            agent.invoke(ASKED, CONFIG)
            os.kill(os.getppid(), signal.SIGTERM)

        ask.delay()
        app.worker_main(["worker", "--pool=prefork", "--concurrency=1"])
    """,
}


@pytest.mark.parametrize("kind", PROGRAMS)
def test_a_program_is_recorded_as_one_thread_that_replays(server, tmp_path, kind):
    tag, source = uuid.uuid4().hex, tmp_path / "program.py"
    source.write_text(PREAMBLE + textwrap.dedent(PROGRAMS[kind]))
    environment = server.environment | {"IPYTHONDIR": str(tmp_path)}
    server.execute(sys.executable, source, tag, cwd=tmp_path, env=environment)

    [found] = server.api.get("threads", params={"tag": tag}).json()["items"]
    thread = server.thread(found)
    assert thread["agent"] == "own-program"
    assert [(run["status"], run["answer"]) for run in thread["runs"]] == [
        ("completed", "Noted.")
    ] * 2

    replay = server.wait(server.cli_json("replay", thread["id"]))
    compared = server.api.get("compare", params={"a": thread["id"], "b": replay["id"]}).json()
    assert compared["identical"]
