import html
import re
from datetime import datetime
from itertools import pairwise

import pytest
from langchain.agents.middleware import AgentMiddleware, before_model, wrap_model_call

from tests.store.stored import EMAIL, pii, store
from tests.support.played import retry


@before_model(can_jump_to=["end"], name="a&b <guard>")
def guard(state, runtime):
    return {"jump_to": "end"} if "hack" in state["messages"][-1].text else None


@wrap_model_call
def brittle(request, handler):
    if "break" in request.messages[-1].text:
        raise ConnectionError
    return handler(request)


class Misspelt(AgentMiddleware):
    def before_modle(self, state, runtime):
        return None


@pytest.fixture
def traffic(db):
    for text in ("Hello", f"I am {EMAIL}", "hack it", "break it"):
        store(text, middleware=[guard, pii(), retry("outer", 1), brittle])
    store("Hello", middleware=[Misspelt()], name="other")


def test_each_hook_is_counted_and_an_error_only_where_it_was_raised(traffic, api_as):
    usage = api_as("auditor").get("/api/v1/middleware", {"agent": "support"}).json()
    hooks = {
        (h["middleware"], h["hook"]): h for m in usage["total"]["middleware"] for h in m["hooks"]
    }

    def counts(*key):
        return [hooks[key][name] for name in ("calls", "changed", "errors", "jumps")]

    assert counts(guard.name, "before_model") == [4, 0, 0, 1]
    assert counts("PIIMiddleware[email]", "before_model") == [3, 1, 0, 0]
    assert counts("brittle", "wrap_model_call") == [3, 0, 1, 0]
    assert counts("outer", "wrap_model_call") == [3, 0, 0, 0]
    [model] = usage["total"]["models"]
    assert (model["calls"], model["input_tokens"], model["cost"]) == (2, 20, None)


@pytest.mark.parametrize("since", ["90m", "24h", "7d", "365d", "0001-01-02"])
def test_the_steps_cover_the_range_and_add_up_to_its_total(traffic, api_as, since):
    usage = api_as("developer").get("/api/v1/middleware", {"since": since}).json()
    total, series = usage["total"], usage["series"]
    assert (series[0]["since"], series[-1]["until"]) == (total["since"], total["until"])
    assert all(step["until"] == following["since"] for step, following in pairwise(series))
    assert all(datetime.fromisoformat(step["since"]).minute == 0 for step in series)
    assert sum(step["runs"] for step in series) == total["runs"] == 5


def test_every_number_leads_to_its_runs(traffic, client_as):
    client = client_as("developer")
    page = client.get("/middleware").text
    links = {html.unescape(each) for each in re.findall(r'href="(/\?[^"]+)"', page)}
    found = {link: len(client.get(link).context["rows"]) for link in links}
    assert min(found.values()) > 0, found
    assert [runs for link, runs in found.items() if "effect=" in link] == [1, 1, 1]
    assert any(link.endswith("middleware=Misspelt&finding=hook_never_called") for link in links)
    assert "<guard>" not in page


def test_an_empty_or_backwards_range_says_what_to_do(traffic, client_as):
    client = client_as("auditor")
    for query in ({"agent": "nobody"}, {"since": "9999-01-01", "until": "2001-01-01"}):
        assert "No finished runs in this range" in client.get("/middleware", query).text


def test_a_time_that_cannot_be_read_is_refused_by_name(api_as):
    reply = api_as("developer").get("/api/v1/middleware", {"since": "yesterday"})
    assert (reply.status_code, list(reply.json()["fields"])) == (422, ["since"])
