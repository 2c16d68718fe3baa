import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from click.testing import CliRunner

from tests.support.waiting import free_port
from tracer.cli.main import main


@pytest.fixture
def tracer(server):
    return lambda *arguments: CliRunner().invoke(
        main, arguments, env={"TRACER_DATA": str(server.data)}, catch_exceptions=False
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "nobody", "Hello"], 'no agent named "nobody"'),
        (["run", "support", " "], "The message is empty"),
        (["run", "support", "Hello", "--thread", "0" * 32], "There is no thread"),
        (["run", "support", "Hello", "--thread", ""], "An id or name is empty"),
        (["run", "support", "Hello", "--stack", "none"], "none"),
        (["run", "support", "Hello", "--context", "{role"], "not valid JSON"),
        (["run", "support", "Hello", "--context", "[1]"], "context"),
        (["resume", "0000", "--decision", "perhaps"], "approve, reject or JSON"),
        (["show", "import?x=#"], "hexadecimal"),
        (["replay", "0000", "--add", "trim=[1]"], "a JSON object"),
        (["replay", "0000", "--mode", "fast"], "offline"),
        (["threads", "--since", "yesterday"], "an age such as 24h"),
        (["check"], "--agent or --set"),
        (["push"], "Give THREAD"),
        (["import", __file__], "JSON"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(tracer, arguments, cause):
    done = tracer(*arguments)

    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr


def test_with_json_a_refusal_is_the_json_of_the_api(tracer):
    done = tracer("show", "0" * 32, "--json")

    assert json.loads(done.stdout)["detail"] == f"There is no thread {'0' * 32}."


@pytest.mark.parametrize(
    ("url", "cause"),
    [("", "tracer serve"), ("127.0.0.1:{port}", "Cannot reach"), ("http://[", "Cannot reach")],
)
def test_without_a_server_it_exits_with_3(tmp_path, url, cause):
    environment = {"TRACER_DATA": str(tmp_path), "TRACER_URL": url.format(port=free_port())}

    done = CliRunner().invoke(main, ["threads"], env=environment)

    assert done.exit_code == 3 and cause in done.stderr


def test_another_program_at_the_address_is_named_as_such(tmp_path):
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as other:
        threading.Thread(target=other.handle_request).start()
        url = f"http://127.0.0.1:{other.server_port}"

        done = CliRunner().invoke(main, ["threads"], env={"TRACER_URL": url})

    assert done.exit_code == 3 and "not as Tracer does" in done.stderr


def test_the_command_starts_without_any_large_library():
    program = "import sys, tracer.cli.main; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()

    assert not {"django", "langchain_core", "celery", "pydantic", "httpx"} & set(loaded)


@pytest.mark.parametrize("name", main.commands)
def test_each_command_has_a_whole_line_in_the_help(name):
    summary = main.commands[name].get_short_help_str(limit=66)

    assert summary.endswith(".") and not summary.endswith("...")
