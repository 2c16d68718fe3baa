import pytest

from tracer import home

LOCAL = home.Server("http://127.0.0.1:8123", "owner-token")


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACER_DATA", f" {tmp_path}\r")
    return tmp_path


def test_with_nothing_set_and_no_server_yet_there_is_none(data):
    assert (home.data_folder(), home.find_server()) == (data, None)


def test_arguments_outrank_the_environment_which_outranks_the_data_folder(monkeypatch):
    home.announce(LOCAL)
    assert home.find_server() == LOCAL
    monkeypatch.setenv("TRACER_TOKEN", "mine\n")
    assert home.find_server() == (LOCAL.url, "mine")
    monkeypatch.setenv("TRACER_URL", " https://team.example/ ")
    assert home.find_server() == ("https://team.example", "mine")
    assert home.find_server("https://other.example", "given") == ("https://other.example", "given")


@pytest.mark.parametrize(
    ("url", "token"),
    [
        ("http://127.0.0.1:8123/", "owner-token"),
        ("localhost:8123", "owner-token"),
        ("http://127.0.0.1:8124", ""),
        ("https://team.example", ""),
    ],
)
def test_the_owners_token_goes_only_to_the_local_server(url, token):
    home.announce(LOCAL)
    assert home.find_server(url).token == token
