"""The operator's commands, each in a process of its own, on a store that a real server wrote."""

import shutil
import subprocess
import sys

import pytest

from tests.store.stored import EMAIL
from tests.support.server import ROOT, Server, clean_environment

RULE = {"name": "PIIMiddleware", "arguments": {"pii_type": "name", "detector": "Quillon"}}
STACK = {"name": "names", "agent": "support", "middleware": [RULE]}


def manage(data, *arguments, database=""):
    environment = clean_environment() | {"TRACER_DATA": str(data), "TRACER_DATABASE_URL": database}
    command = [sys.executable, ROOT / "manage.py", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    return done.stderr if done.returncode else done.stdout


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A stopped server, with a thread that awaits approval and a backup made while it ran."""
    with Server(tmp_path_factory.mktemp("original")) as server:
        thread = server.run("support", f"Where is order A-1001? I am {EMAIL}")
        server.waiting = server.run("support", "Please refund order A-1002", thread)
        server.api.post("stacks", json=STACK).raise_for_status()
        server.backup = server.folder / "backup"
        server.manage("backup", server.backup)
    return server


def test_a_backup_holds_no_text_and_is_not_overwritten(original):
    assert b"A-1001" not in original.backup.read_bytes()
    assert original.backup.stat().st_mode & 0o777 == 0o600
    assert "exists already" in manage(original.data, "backup", original.backup)


def test_the_database_holds_no_argument_of_a_stack_and_no_source(original):
    stored = b"".join(each.read_bytes() for each in original.data.glob("tracer.sqlite3*"))
    assert b"support" in stored
    assert b"Quillon" not in stored
    assert b"def before_model" not in stored


def test_a_restore_is_refused_over_data_without_the_key_or_from_a_cut_file(original, tmp_path):
    assert "--replace" in manage(original.data, "restore", original.backup)
    assert "key is missing" in manage(tmp_path, "restore", original.backup)

    shutil.copy(original.data / "key", tmp_path)
    (tmp_path / "cut").write_bytes(original.backup.read_bytes()[:-5])
    assert "damaged or incomplete" in manage(tmp_path, "restore", tmp_path / "cut")
    assert "Restored" in manage(tmp_path, "restore", original.backup)


def test_a_store_moved_to_postgresql_and_back_goes_on_where_it_was(original, postgres, tmp_path):
    database, data = postgres.new_database(), tmp_path / "data"
    data.mkdir()
    shutil.copy(original.data / "key", data)

    assert "Copied" in manage(original.data, "move_to_postgresql", database=database)
    assert "Rewrapped the keys of 1 " in manage(data, "rotate_key", database=database)
    assert "Wrote" in manage(data, "backup", tmp_path / "backup", database=database)
    assert "Restored" in manage(data, "restore", tmp_path / "backup")

    with Server(tmp_path) as server:
        thread = original.waiting
        assert [run["spans"] for run in server.thread(thread)["runs"]] == [
            run["spans"] for run in thread["runs"]
        ]
        found = server.api.get("runs", params={"q": "refund"}).json()["items"]
        assert [run["id"] for run in found] == [thread["runs"][1]["id"]]
        assert server.api.get("log/verify").json()["intact"]
        assert server.api.get("stacks/names").json()["middleware"] == [RULE]
        resumed = server.cli_json("resume", thread["id"], "--decision", "approve")
        assert resumed["runs"][-1]["status"] == "completed"
