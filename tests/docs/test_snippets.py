"""Runs the manual's snippets against a real server, and follows its links."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from tests.support.openai_server import OpenAIServer
from tracer.cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "agents" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These start a server or need another service. Their options are parsed, and other tests run them.
ONLY_PARSED = ("serve", "push", "tail")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line for line in lines if re.search(r"(^|[ (])(\.venv/bin/)?tracer ", line)]


def pages_with(snippets):
    found = [page for page in PAGES if snippets(page)]
    return pytest.mark.parametrize("page", found, ids=[page.name for page in found])


@pages_with(lambda page: blocks(page, "python"))
def test_the_python_of_a_page_runs_as_one_program(page, server, tmp_path):
    program = tmp_path / "snippets.py"
    program.write_text(source := "\n\n".join(blocks(page, "python")))
    runner = ["-m", "pytest", "-p", "no:django"] if "def test_" in source else []
    signed_in = {"TRACER_URL": server.url, "TRACER_TOKEN": server.token}

    with OpenAIServer() as model:
        environment = server.environment | model.environment() | signed_in
        server.execute(sys.executable, *runner, program, env=environment, cwd=tmp_path)


@pages_with(commands)
def test_the_commands_of_a_page_work_in_order(page, server, tmp_path):
    """THREAD is the thread of the page's last `tracer run`."""
    thread = server.run("support", "I am ana@example.com. Where is order A-1001?")["id"]
    server.run("support", "Thanks", thread)
    server.api.post("sets", json={"name": "golden", "threads": [thread]})
    environment = server.environment | {"PATH": f"{server.bin}:/usr/bin:/bin"}

    for line in commands(page):
        name, *arguments = shlex.split(line.partition("tracer ")[2], comments=True)
        if name in ONLY_PARSED:
            main.commands[name].make_parser(main.make_context("tracer", [name])).parse_args(
                arguments
            )
            continue
        typed = line.replace(".venv/bin/", "").replace("THREAD", thread)
        done = server.execute("bash", "-c", typed, env=environment, cwd=tmp_path, check=False)
        assert "Error" not in done.stderr, f"{line}\n{done.stderr}"
        assert done.returncode == 0 or (name, done.returncode) == ("check", 1), line + done.stdout
        if name == "run":
            thread = re.search("[0-9a-f]{32}", done.stdout)[0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_every_command_is_in_the_reference():
    reference = (ROOT / "docs" / "api-and-command.md").read_text()

    assert [name for name in main.commands if f"`{name}" not in reference] == []
