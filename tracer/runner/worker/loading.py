"""Imports the operator's files, folders and modules, which register agents as they load."""

import importlib
import importlib.util
import os
import signal
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tracer import limits
from tracer.capture.credentials import scrub
from tracer.runner.catalog import LoadError

_NOT_AGENTS = ("_*", ".*", "test_*", "*_test.py", "tests", "conftest.py", "setup.py", "manage.py")
_NOT_SOURCE = ("node_modules", "site-packages", "build", "dist")
_MACHINERY = ("<frozen ", str(Path(__file__).parent), importlib.__file__)


def load(sources: Iterable[str]) -> list[LoadError]:
    """Load each source in turn. One that fails costs no other."""
    # Bytecode is checked by size and whole seconds, which a quick edit can leave as they were.
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    importer, errors = _Importer(), []
    for source in sources:
        try:
            files = importer.files_of(source)
        except (Exception, SystemExit) as error:
            files = []
            errors.append(load_error(source, error))
        for file in files:
            try:
                with within(limits.LOAD_SECONDS):
                    importer.run(file)
            except (Exception, SystemExit) as error:
                errors.append(load_error(str(file), error))
    sys.dont_write_bytecode = writes_bytecode
    return errors


@contextmanager
def within(seconds: int) -> Iterator[None]:
    """So that code which never returns does not keep the worker from starting."""

    def too_slow(*_: object) -> None:
        raise TimeoutError(f"It had not finished after {seconds} seconds.")

    earlier = signal.signal(signal.SIGALRM, too_slow)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, earlier)


def load_error(source: str, error: BaseException) -> LoadError:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [each for each in report.stack if not each.filename.startswith(_MACHINERY)]
    return LoadError(source, error_line(error), _printable("".join(report.format())))


def error_line(error: BaseException) -> str:
    return _printable(f"{type(error).__name__}: {error}")


def _printable(text: str) -> str:
    return scrub(text.encode(errors="replace")).decode()


class _Importer:
    """Folders go behind the installed packages, so that a user's `email.py` shadows nothing."""

    def __init__(self) -> None:
        self._roots: list[Path] = []
        self._place = len(sys.path)
        sys.path.append(str(Path.cwd()))

    def files_of(self, source: str) -> list[Path]:
        path = Path(source.strip()).expanduser().resolve()
        if path.is_dir():
            if files := list(_python_files(path)):
                return files
            raise FileNotFoundError(f"The folder {path} has no Python files.")
        if path.is_file():
            return [path]
        if path.suffix == ".py" or os.sep in source:
            raise FileNotFoundError(f"There is no file or folder {path}.")
        module = importlib.import_module(source.strip())
        return [
            file for each in getattr(module, "__path__", ()) for file in _python_files(Path(each))
        ]

    def run(self, file: Path) -> None:
        root = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
        self._add(root)
        parts = file.relative_to(root).with_suffix("").parts
        name = ".".join(parts).removesuffix(".__init__")
        if file.suffix == ".py" and "." not in parts[0] and _found_in(parts[0]) == root:
            importlib.import_module(name)
            return
        name = f"tracer_loaded_{len(self._roots)}_{name.replace('.', '_')}"
        spec = importlib.util.spec_from_file_location(name, file)
        if spec is None or spec.loader is None:
            raise ImportError(f"{file} is not a Python file.")
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)

    def _add(self, root: Path) -> None:
        """Where two folders each have a `tools.py`, each imports its own."""
        if self._roots[-1:] == [root]:
            return
        names = {entry.stem for entry in root.iterdir() if entry.stem.isidentifier()}
        taken = {name for name in names & set(sys.modules) if _found_in(name) in self._roots}
        taken -= {name for name in taken if _found_in(name) == root}
        for name in [name for name in sys.modules if name.partition(".")[0] in taken]:
            del sys.modules[name]
        self._roots.append(root)
        sys.path.insert(self._place, str(root))
        importlib.invalidate_caches()


def _found_in(name: str) -> Path | None:
    """The folder from which `import name` takes a module or package."""
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:
        return None
    if spec is None or not spec.has_location or spec.origin is None:
        return None
    return Path(spec.origin).parents[1 if spec.submodule_search_locations else 0].resolve()


def _python_files(folder: Path, nested: bool = False) -> Iterator[Path]:
    """Every file at the top, and further down those that can register something."""
    for entry in sorted(folder.iterdir(), key=lambda each: (each.is_dir(), each.name)):
        if entry.name != "__init__.py" and any(map(entry.match, _NOT_AGENTS)):
            continue
        if entry.is_dir():
            foreign = entry.name in _NOT_SOURCE or (entry / "pyvenv.cfg").exists()
            if not foreign and not entry.is_symlink():
                yield from _python_files(entry, nested=True)
        elif entry.suffix == ".py" and (not nested or b"tracer" in entry.read_bytes()):
            yield entry
