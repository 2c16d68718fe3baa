"""The posts of single buttons on other pages."""

from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.lab import compared, thread_of
from tests.web.recorded import sent


def press(server, thread, **form):
    return server.http.post(f"threads/{thread}/replay", data=form)


def followed(server, reply):
    assert reply.status_code == 302, reply.text
    query = parse_qs(urlsplit(reply.headers["Location"]).query)
    return query["b"][0], compared(server, query["a"][0], query["b"][0])


@pytest.mark.parametrize(("name", "by"), [("onlooker", "1"), ("manners", "-1")])
def test_moving_passes_one_neighbour(server, name, by):
    _, found = followed(server, press(server, thread_of(server, "Hello"), move=name, by=by))
    assert [each["name"] for each in found["stack"]][2:] == ["manners", "onlooker"]


def test_the_first_middleware_cannot_move_up(server):
    reply = press(server, thread_of(server, "Hello"), move="doorman", by="-1")
    assert reply.status_code == 422
    assert "doorman is already first." in reply.text


def test_a_replay_without_a_guard_diverges_offers_to_go_live_and_can_be_repeated(server):
    thread = thread_of(server, "Something forbidden")
    replay, found = followed(server, press(server, thread, without="doorman"))
    assert found["first_difference"]["middleware"] == "doorman"
    page = server.http.get("compare", params={"a": thread, "b": replay}).text
    assert "Diverged in run 1" in page
    assert f"like={replay}&amp;mode=live" in page
    assert followed(server, press(server, thread, like=replay))[1]["verdict"] == found["verdict"]


def test_no_single_button_starts_a_live_replay(server):
    reply = press(server, thread_of(server, "Hello"), without="manners", mode="live")
    assert "Location" not in reply.headers
    assert "really goes to" in reply.text


def test_a_thread_whose_agent_the_workers_lack_says_why_it_cannot_be_replayed(server):
    [address] = sent(server, [], name="lab-stranger")
    thread = server.api.get(address.lstrip("/")).json()["thread"]
    for page in ("replay", "matters"):
        assert (
            "no agent named &quot;lab-stranger&quot;"
            in server.http.get(f"threads/{thread}/{page}").text
        )
