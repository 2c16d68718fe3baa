"""Loading the operator's files, folders and modules."""

import sys

import pytest

from tracer import limits, registry
from tracer.runner.worker.loading import load


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "AGENTS", {})
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    before = set(sys.modules)

    def write(path, text=""):
        file = tmp_path / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return str(file)

    yield write
    for name in set(sys.modules) - before:
        if str(tmp_path) in str(getattr(sys.modules[name], "__file__", "")):
            del sys.modules[name]


def registering(name, value="None", imports=""):
    return f"import tracer\n{imports}\ntracer.agent({name!r})(lambda: {value})\n"


def test_a_broken_file_is_reported_with_its_traceback_and_the_rest_load(write):
    broken = write("mine/a_broken.py", "def fail():\n    raise KeyError('API_KEY')\nfail()\n")
    write("mine/b_exits.py", "raise SystemExit(2)")
    write("mine/c_misspelt.py", "def (")
    write("mine/d_fine.py", registering("fine"))
    errors = load(["mine", "gone.py", "no_such_module"])
    assert list(registry.AGENTS) == ["fine"]
    assert [each.message.partition(":")[0] for each in errors] == [
        *("KeyError", "SystemExit", "SyntaxError", "FileNotFoundError", "ModuleNotFoundError")
    ]
    assert errors[0].source == broken
    assert "line 2, in fail" in errors[0].traceback
    assert "importlib" not in errors[0].traceback


def test_a_file_that_never_finishes_loading_is_given_up(write, monkeypatch):
    monkeypatch.setattr(limits, "LOAD_SECONDS", 1)
    [error] = load([write("serves.py", "import signal\nwhile True: signal.pause()")])
    assert error.message.startswith("TimeoutError")


def test_each_folder_imports_its_own_siblings(write):
    for name in ("one", "two"):
        write(f"{name}/helpers_here.py", f"WORD = {name!r}")
        write(f"{name}/main_here.py", registering(name, "WORD", "from helpers_here import WORD"))
    assert load(["one", "two/main_here.py"]) == []
    assert {name: build() for name, build in registry.AGENTS.items()} == {
        "one": "one",
        "two": "two",
    }


def test_a_file_named_like_another_module_loads_and_shadows_nothing(write):
    write("mine/colorsys.py", registering("colours"))
    write("mine/my agent.v2.py", registering("spaced"))
    write("mine/reader.py", registering("reader", "colorsys.ONE_THIRD", "import colorsys"))
    assert load(["mine"]) == []
    assert set(registry.AGENTS) == {"colours", "spaced", "reader"}
    assert registry.AGENTS["reader"]() == 1 / 3


@pytest.mark.parametrize("source", ["shop", "shop.desk", "shop/desk/clerk.py", "."])
def test_a_package_loads_by_path_or_by_name_with_its_relative_imports(write, source):
    write("shop/__init__.py", "WORD = 'open'")
    write("shop/desk/__init__.py")
    write("shop/desk/clerk.py", registering("clerk", "WORD", "from .. import WORD"))
    assert load([source]) == []
    assert registry.AGENTS["clerk"]() == "open"


def test_tests_environments_and_nested_scripts_are_not_run(write):
    write("mine/deep/er/found.py", registering("found"))
    write("mine/env/pyvenv.cfg")
    for path in ("test_it.py", "setup.py", "env/lib/x.py", ".git/x.py", "tests/x.py"):
        write(f"mine/{path}", "import tracer; 1 / 0")
    write("mine/scripts/wipe.py", "1 / 0")
    assert load(["mine"]) == []
    assert list(registry.AGENTS) == ["found"]
