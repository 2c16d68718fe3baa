"""The deployment that docker-compose.yml describes."""

import json
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.tallies import Tally
from tests.support.team import COMPOSE_FILE, compose_services, generate_secrets


@pytest.fixture
def compose_config(tmp_path):
    """Run `docker compose config` on a copy of the file."""
    if shutil.which("docker-compose"):
        compose = ["docker-compose"]
    elif subprocess.run("docker compose version", shell=True, capture_output=True).returncode == 0:
        compose = ["docker", "compose"]
    else:
        pytest.skip("Docker Compose is not installed")
    shutil.copy(COMPOSE_FILE, tmp_path)
    command = [*compose, "config", "--format=json"]
    return lambda: subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)


def test_compose_reads_the_same_commands_and_variables_as_these_tests(compose_config, tmp_path):
    secrets = generate_secrets(tmp_path)
    theirs = json.loads(compose_config().stdout)["services"]
    ours = compose_services(secrets)
    for name in ("migrate", "web", "worker", "scheduler"):
        assert theirs[name]["command"] == ours[name]["command"]
        assert theirs[name]["environment"] == secrets | ours[name]["environment"]
    published = {name: each["ports"] for name, each in theirs.items() if "ports" in each}
    assert [(name, port["host_ip"]) for name, [port] in published.items()] == [("web", "127.0.0.1")]


def test_compose_has_no_default_secret(compose_config, tmp_path):
    secrets = generate_secrets(tmp_path)
    assert generate_secrets(tmp_path) == secrets
    assert len(set(secrets.values())) == 4
    for missing in secrets:
        kept = (f"{name}={value}\n" for name, value in secrets.items() if name != missing)
        (tmp_path / ".env").write_text("".join(kept))
        assert f"{missing} is missing a value" in compose_config().stderr


@pytest.mark.parametrize("service", ["web", "worker"])
def test_the_health_check_passes_only_while_its_service_can_work(team, service):
    _, program, *arguments = team.services[service]["healthcheck"]["test"]
    check = [team.bin / program, *map(team.on_loopback, arguments)]
    team.execute(*check)
    team.postgres.stop()
    try:
        assert team.execute(*check, check=False).returncode == 1
    finally:
        team.postgres.start()
    team.await_health()


def test_a_browser_watches_a_run_and_compares_its_replay(team, open_page):
    page = open_page(team)
    run = Tally(team, held=True).send().reach_tool()
    page.goto(f"/threads/{run.thread}")
    expect(page.locator("main")).to_contain_text("work")
    expect(page.locator("main")).not_to_contain_text("after_agent")
    run.release()
    expect(page.locator("main")).to_contain_text("after_agent")

    thread = team.run("support", "Write to ada@corp.example about order A-1001.")
    replay = team.cli_json("replay", thread["id"], "--without", "PIIMiddleware[email]")
    page.goto(f"/compare?a={thread['id']}&b={replay['id']}")
    expect(page.locator("main")).to_contain_text("PIIMiddleware[email]")
    assert not team.cli_json("compare", thread["id"], replay["id"])["identical"]
    assert "ada@corp.example" not in page.content()


def test_behind_a_tls_proxy_the_deployment_checks_are_clean(team):
    variables = team.environment | {"TRACER_PUBLIC_URL": "https://tracer.example"}
    done = team.manage("check", "--deploy", "--fail-level=WARNING", env=variables)
    assert "no issues (0 silenced)" in done.stdout


def test_behind_a_tls_proxy_browsers_get_https_and_workers_still_get_through(start_server):
    server = start_server(env={"TRACER_PUBLIC_URL": "https://tracer.example"})
    assert server.http.get("sign-in").headers["Location"] == "https://tracer.example/sign-in"
    server.api.headers.update({"Host": "tracer.example", "X-Forwarded-Proto": "https"})
    assert server.run("support", "Hello")["runs"][0]["spans"]
    reply = server.api.get(server.sign_in_link().replace("https://tracer.example", server.url))
    assert all("Secure" in cookie for cookie in reply.headers.get_list("Set-Cookie"))
    assert "Strict-Transport-Security" in reply.headers


def test_the_migrations_are_up_to_date(team):
    assert "No changes detected" in team.manage("makemigrations", "--check", "--dry-run").stdout
