import pytest

from tests.support.server import TEST_AGENTS, Server


@pytest.fixture(scope="package")
def embedded(tmp_path_factory):
    with Server(
        tmp_path_factory.mktemp("faults"), "--agents", TEST_AGENTS, "--no-reload"
    ) as server:
        yield server


@pytest.fixture(params=["embedded", "team"])
def deployment(request):
    return request.getfixturevalue(request.param)
