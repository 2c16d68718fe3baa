import json

EMAIL = "dee@corp.example"


def test_an_export_is_masked_and_can_be_imported(server, tmp_path):
    thread = server.run("support", f"I am {EMAIL}")
    file = tmp_path / "thread.json"
    file.write_text(server.cli("export", thread["id"]).stdout)

    imported = server.cli_json("import", file)

    assert EMAIL not in file.read_text()
    assert imported["runs"][0]["answer"] == thread["runs"][0]["answer"]


def test_a_replayable_export_needs_a_reason_and_is_private(server, tmp_path):
    thread, file = server.run("support", f"I am {EMAIL}"), tmp_path / "raw.json"
    export = ("export", thread["id"], "--replayable", "-o", file)

    assert server.cli(*export, check=False).returncode == 2 and not file.exists()
    server.cli(*export, "--reason", "A bug report")

    assert EMAIL in file.read_text() and file.stat().st_mode & 0o077 == 0


def test_erase_needs_yes(server):
    thread = server.run("editor", "Hello")["id"]

    assert "--yes" in server.cli("erase", thread, input="y\n", check=False).stderr
    assert server.cli_json("erase", thread, "--yes") == {"erased": [thread]}

    assert server.api.get(f"threads/{thread}").status_code == 404
    assert server.cli("log", "verify").stdout.startswith("The log is intact")


def test_a_token_is_printed_alone_and_has_only_its_role(server, tmp_path):
    [token] = server.cli("token", "create", "reader", "--role", "auditor").stdout.splitlines()
    elsewhere = {
        "TRACER_DATA": str(tmp_path),
        "TRACER_URL": server.url + "/",
        "TRACER_TOKEN": token,
    }
    options = {"env": server.environment | elsewhere, "check": False}

    assert "items" in json.loads(server.cli("threads", "--json", **options).stdout)
    assert server.cli("run", "editor", "Hello", **options).returncode == 4

    listed = server.cli("token", "list").stdout
    assert token not in listed
    [number] = (line.split()[0] for line in listed.splitlines() if " reader " in line)
    server.cli("token", "revoke", number)
    assert server.cli("threads", **options).returncode == 4
