"""`tracer serve` as a person at a terminal meets it."""

import re
import signal
import socket
import stat

import psutil
import pytest

from tests.support.server import Server
from tests.support.waiting import free_port, until

AGENT = """
import tracer
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel

@tracer.agent("{name}")
def build():
    return create_agent(GenericFakeChatModel(messages=iter(["{answer}"])))
"""


def survivors(processes):
    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(alive, processes))


def refusal(server, *arguments, **variables):
    done = server.cli("serve", *arguments, check=False, env=server.environment | variables)
    assert done.returncode != 0
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A first start with the demo, in a project whose own Django settings are in the shell."""
    folder = tmp_path_factory.mktemp("serve")
    (folder / "my agents").mkdir()
    (folder / "my agents" / "mine.py").write_text(AGENT.format(name="mine", answer="First."))
    (folder / "email.py").write_text("raise SystemExit('The current folder shadowed an import.')")
    variables = {"DJANGO_SETTINGS_MODULE": "theirs.settings"}
    with Server(folder, "--agents", "my agents", env=variables, demo=True) as server:
        until(lambda: "The examples have run" in server.log.read_text(), "the demo")
        yield server


def threads_of(server, agent):
    return server.api.get("threads", params={"agent": agent}).json()["items"]


def test_the_printed_link_opens_a_dashboard_that_the_examples_have_filled(own):
    link = re.search(r"http://\S+/sign-in/\w+", own.log.read_text())[0]
    with own.client("") as visitor:
        del visitor.headers["Authorization"]
        page = visitor.get(link, follow_redirects=True)
    assert (page.status_code, page.url.path) == (200, "/")
    assert "keyword_guard" in page.text


def test_a_new_link_from_the_command_line_leads_to_this_server(own):
    assert own.manage("signinlink").stdout.startswith(f"{own.url}/sign-in/")


def test_it_listens_on_loopback_and_keeps_its_data_private(own):
    listening = {
        connection.laddr.ip
        for process in survivors(own.family())
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert listening == {"127.0.0.1"}
    for path in (own.data, own.data / "server.json", own.data / "secret", own.data / "key"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_a_second_server_on_the_same_data_is_told_where_the_first_is(own):
    said = refusal(own, "--port", free_port())
    assert f"already running on the data folder {own.data}, at {own.url}" in said
    assert own.healthy()


def test_a_changed_agent_file_is_loaded_again(own):
    assert own.run("mine", "Hello")["runs"][0]["answer"] == "First."
    old = own.child("worker")
    (own.folder / "my agents" / "mine.py").write_text(AGENT.format(name="mine", answer="Second."))
    until(lambda: not old.is_running(), "the old worker to end")
    assert own.run("mine", "Hello")["runs"][0]["answer"] == "Second."


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl+C", "kill -9"])
def test_no_process_outlives_the_supervisor_and_a_restart_keeps_everything(own, number):
    family, token, demo = own.family(), own.token, threads_of(own, "support")
    own.process.send_signal(number)
    assert own.process.wait() == (0 if number == signal.SIGINT else -number)
    until(lambda: not survivors(family), "every child to end")
    own.start()
    assert (own.token, threads_of(own, "support")) == (token, demo)
    assert "Traceback" not in own.log.read_text()


def test_a_missing_or_wrong_key_stops_the_start_and_harms_nothing(own):
    own.stop()
    key = (own.data / "key").rename(own.folder / "key")
    assert "its key is missing" in refusal(own, "--port", own.port)
    assert "is not the one" in refusal(own, "--port", own.port, TRACER_KEY="x" * 40)
    assert not (own.data / "key").exists()
    key.rename(own.data / "key")
    assert threads_of(own.start(), "support")


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is already in use" in refusal(Server(tmp_path), "--port", port)


def test_a_mistyped_path_of_agents_is_refused(tmp_path):
    said = refusal(Server(tmp_path), "--port", 0, "--agents", "agnets/mine.py")
    assert "there is no file or folder agnets/mine.py" in said


def test_a_data_folder_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "data").touch()
    assert "Cannot use the data folder" in refusal(Server(tmp_path), "--port", 0)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("TRACER_RETENTION_DAYS", "a month"),
        ("TRACER_DEBUG", "maybe"),
        ("TRACER_PATTERNS", "EMP-[0-9]+"),
        ("TRACER_PATTERNS", '{"employee": "EMP-[0-9"}'),
        ("TRACER_DATABASE_URL", "mysql://ada:hunter2@127.0.0.1/tracer"),
        ("TRACER_PUBLIC_URL", "tracer.example"),
    ],
)
def test_a_bad_setting_is_refused_by_name(tmp_path, variable, value):
    said = refusal(Server(tmp_path), "--port", 0, **{variable: value})
    assert variable in said
    assert "hunter2" not in said
