import pytest

from tracer.capture.local import record


@pytest.fixture
def taped():
    with record() as taped:
        yield taped
    assert [(run.end.dropped, run.unplaced) for run in taped.runs] == [(0, 0)] * len(taped.runs)
