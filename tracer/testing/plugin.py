"""The pytest plugin. pytest loads it in every project, so it imports LangChain only on demand."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from tracer.testing.traced import Traced


@pytest.fixture
def tracer_runs() -> Iterator["Traced"]:
    """Record every agent run of this test, to assert on hooks, jumps, findings and leaks."""
    from tracer.capture.local import record
    from tracer.testing.traced import Traced

    with record() as taped:
        yield Traced(taped)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(module_path: Path) -> None:
    """Start capture before a test file is imported, since it may import an agent already built."""
    if b"tracer_runs" in module_path.read_bytes():
        from tracer.capture.langchain_private import contract

        contract.install()
