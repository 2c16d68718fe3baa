"""The wheel, installed away from the checkout, does the main job."""

import subprocess
import sysconfig
import venv
import zipfile

import pytest

from tests.support.server import BIN, ROOT


def run(*command):
    subprocess.run(list(map(str, command)), check=True, cwd=ROOT)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(BIN / "hatchling", "build", "--target=wheel", f"--directory={folder}")
    return next(folder.glob("*.whl"))


def test_the_wheel_has_one_top_level_name(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"tracer"}


def test_the_installed_wheel_runs_replays_and_shows_a_thread(
    wheel, tmp_path, start_server, open_page
):
    venv.create(tmp_path)
    python = tmp_path / "bin" / "python"
    run(BIN / "uv", "pip", "install", "--quiet", "--offline", "--no-deps", "-p", python, wheel)
    # The dependencies are borrowed. Their .pth files, one of which names the checkout, are not.
    packages = next(tmp_path.glob("lib/*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    server = start_server(bin=tmp_path / "bin")
    assert server.child("web").cmdline()[0] == str(python)
    thread = server.cli_json("run", "support", "Where is order A-1001?")
    replay = server.cli_json("replay", thread["id"])
    assert server.cli_json("compare", thread["id"], replay["id"])["identical"]
    page = open_page(server)
    page.goto(f"/threads/{thread['id']}", wait_until="networkidle")
    assert "keyword_guard" in page.inner_text("main")
