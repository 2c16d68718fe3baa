"""What each version stored must open, replay and go on in this one. See `earlier/remake.py`."""

import shutil
import tarfile
from pathlib import Path

import pytest

from tests.support.server import Server

EARLIER = Path(__file__).parent / "earlier"
ANSWER = "Order 17 is on its way."


@pytest.fixture(scope="module", params=sorted(EARLIER.glob("*.tar.xz")), ids=lambda path: path.name)
def upgraded(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    with Server(folder, "--agents", EARLIER / "shop.py", "--no-reload") as server:
        [found] = server.api.get("threads", params={"q": "walnut"}).json()["items"]
        server.stored = server.thread(found["id"])
        yield server


def replays_identically(server, thread):
    replay = server.cli_json("replay", thread["id"], "--mode", "strict")
    assert [run["status"] for run in replay["runs"]] == ["completed", "waiting"]
    return server.cli_json("compare", thread["id"], replay["id"])["identical"]


def test_the_data_folder_opens_replays_and_goes_on(upgraded):
    thread = upgraded.stored
    assert thread["runs"][0]["answer"].strip() == ANSWER
    assert [row["mask"] for row in upgraded.cli_json("audit", thread["id"])["values"]] == [
        "‹email 1›"
    ]
    assert upgraded.api.get("log/verify").json()["intact"]
    assert replays_identically(upgraded, thread)

    resumed = upgraded.cli_json("resume", thread["id"], "--decision", "approve")
    assert resumed["runs"][-1]["answer"] == "Order 17 is refunded."


def test_the_export_imports_and_replays(upgraded):
    thread = upgraded.cli_json("import", upgraded.folder / "thread.json")

    assert thread["runs"][0]["answer"].strip() == ANSWER
    assert replays_identically(upgraded, thread)


def test_the_backup_restores(upgraded, tmp_path):
    shutil.copy(upgraded.data / "key", tmp_path)
    environment = upgraded.environment | {"TRACER_DATA": str(tmp_path)}

    done = upgraded.manage("restore", upgraded.folder / "backup", env=environment)

    assert done.stdout.startswith("Restored")
