import html
import re

import pytest

from tests.support.script import script
from tests.web.recorded import stored, ten_middleware


@pytest.fixture
def client(client_as):
    return client_as("developer")


def listed(response):
    return re.findall(r'class="lead" href="(.*?)"', response.text)


def test_an_empty_dashboard_says_how_to_connect(client):
    assert "Connect your agent" in client.get("/").text
    assert "tracer" in client.get("/connect").text
    assert "Listening." in client.get("/connect").text
    stored([], name="mine")
    assert "one of mine" in client.get("/connect").text


def test_a_row_reads_without_opening_it(client):
    stack = ten_middleware(script("Yes.", name="small"))
    stored(stack, turns=["A quick one from ann@corp.example", "My password"])
    page = client.get("/").text
    for expected in ("Stopped by firewall", "large → small", "‹email 1›", "Yes."):
        assert expected in page
    assert "corp.example" not in page


def test_a_findings_chip_counts_its_runs_and_leads_to_them(client):
    _, flagged = stored(ten_middleware(script()), turns=["Hello", "Hello again"])
    link = re.search(r'href="([^"]*)">Jump ignored <b>1</b>', client.get("/").text)[1]
    assert listed(client.get(link)) == [flagged]


def test_older_pages_keep_the_filters_and_repeat_nothing(client):
    wanted = stored([], turns=["Hi"] * 53, name="wanted")
    stored([], name="other")
    first = client.get("/?agent=wanted")
    older = html.unescape(re.search(r'href="([^"]*after=[^"]*)"', first.text)[1])
    assert listed(first) + listed(client.get(older)) == wanted[::-1]


def test_a_filter_from_the_address_stays_in_the_form(client):
    page = client.get("/?since=2030-01-31T09:00&middleware=a%22b").text
    assert '<option value="2030-01-31T09:00" selected>' in page
    assert 'name="middleware" value="a&quot;b"' in page


def test_a_bad_filter_is_refused_by_name(client):
    response = client.get("/?min_ms=fast")
    assert response.status_code == 422
    assert "min_ms: Give a number" in response.text
