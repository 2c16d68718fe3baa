import click
import pytest

from tracer.cli import waiting
from tracer.cli.client import CommandError, Exit


@pytest.fixture(autouse=True)
def inside_a_command():
    with click.Context(click.Command("test")):
        yield


def fails_once(code):
    errors = [CommandError("No.", code)]

    def ask():
        if errors:
            raise errors.pop()
        return "done"

    return ask


def test_waiting_outlasts_a_restart_of_the_server():
    assert next(waiting.poll(fails_once(Exit.UNAVAILABLE))) == "done"


def test_waiting_ends_when_the_server_stays_away(monkeypatch):
    monkeypatch.setattr(waiting, "_OUTAGE_SECONDS", -1)

    with pytest.raises(CommandError):
        next(waiting.poll(fails_once(Exit.UNAVAILABLE)))


def test_waiting_ends_at_a_refusal():
    with pytest.raises(CommandError):
        next(waiting.poll(fails_once(Exit.REFUSED)))


def test_ctrl_c_says_what_became_of_the_work():
    with pytest.raises(CommandError, match="It goes on") as stopped, waiting.leaving("It goes on."):
        raise KeyboardInterrupt

    assert stopped.value.exit_code == 130
