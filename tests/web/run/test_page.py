"""A run's page, as the server draws it from real recordings."""

import html
import re
from base64 import b64encode

import pytest
from django.utils.html import strip_tags
from langchain.agents.middleware import AgentMiddleware, TracePolicy, omit_payload
from langchain_core.messages import AIMessage

from tests.support.script import calls, script
from tests.web.recorded import idle, shout, stored, ten_middleware
from tracer.web.run.place import TABS


@pytest.fixture
def get(client_as):
    client = client_as("developer")

    def fetch(address, **query):
        response = client.get(address, query or None)
        assert response.status_code == 200
        return response.text

    fetch.client = client
    return fetch


def words(page):
    return " ".join(html.unescape(strip_tags(page)).split())


def part(page, name):
    return re.search(rf'<section id="{name}".*</section>', page, re.S)[0].partition("</section>")[0]


def rows(page):
    return {
        name: span for span, name in re.findall(r'span=(\d+)" data-place data-open>(.*?)<', page)
    }


def address_in(page, ending):
    return html.unescape(re.search(rf'"(/runs/\w+/content/\w+{ending})"', page)[1])


def test_every_tab_of_every_span_is_drawn_and_none_shows_a_raw_value(get):
    replies = [
        ConnectionError("no route to ann@corp.example"),
        calls("lookup", {"query": "a"}),
        "Hi",
    ]
    [run] = stored(ten_middleware(script()), *replies, turns=["I am ann@corp.example"])
    spans = re.findall(r'data-span="(\d+)"', get(run))
    assert len(spans) > 20
    pages = [get(f"{run}/parts", span=span, tab=tab) for span in spans for tab in TABS]
    assert not [page for page in pages if "corp.example" in page]
    assert any("no route to ‹email 1›" in words(page) for page in pages)


def test_an_edit_is_shown_as_a_word_diff_and_signed_in_the_conversation(get):
    [run] = stored([shout], "It ships soon.")
    page = get(run)
    assert "Edited by shout" in words(part(page, "side"))
    assert "<del>soon</del><ins>NOW</ins>" in get(run, span=rows(page)["shout"])


def test_a_later_model_call_blames_an_edit_from_an_earlier_run(get):
    _, second = stored([shout], "It ships soon.", "Bye.", turns=["When?", "Thanks"])
    page = get(second, span=rows(get(second))["large"], tab="messages")
    assert "Edited by shout in run 1" in words(page)


def test_the_source_tab_has_the_hooks_file_and_code(get):
    [run] = stored([shout])
    shown = words(get(run, span=rows(get(run))["shout"], tab="source"))
    assert re.search(r"recorded\.py:\d+", shown)
    assert "def shout(state, runtime):" in shown


def test_folding_leaves_out_only_the_hooks_that_changed_nothing(get):
    [run] = stored([idle, shout], "It ships soon.")
    assert list(rows(get(run))) == ["idle", "large", "shout"]
    assert list(rows(get(run, fold=1))) == ["large", "shout"]


def test_attempts_keep_their_numbers_when_the_hooks_inside_are_folded(get):
    [run] = stored(ten_middleware(script()), *[ConnectionError()] * 3, "Hi")
    tree = words(part(get(run, fold=1), "tree"))
    assert re.findall(r"#\d \w+", tree) == [
        "#1 stubborn",
        "#1 large",
        "#2 large",
        "#3 large",
        "#2 large",
    ]


def test_a_dropped_payload_names_its_policy(get):
    class Discreet(AgentMiddleware):
        trace_policy = TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload)

        def before_model(self, state, runtime):
            return None

    [run] = stored([Discreet()])
    for tab in ("changes", "messages", "raw"):
        side = words(part(get(run, span=rows(get(run))["Discreet"], tab=tab), "side"))
        assert "Its input was dropped by the TracePolicy of Discreet" in side
        assert "Hello" not in side


def test_big_numbers_keep_their_digits(get):
    [run] = stored([], calls("lookup", {"query": "a", "n": 2**64 + 1}), "Done.")
    assert "18446744073709551617" in get(run)


def test_a_long_message_is_read_a_stretch_at_a_time(get):
    [run] = stored([], turns=["start " + "word " * 30_000 + "finish"])
    page = get(run)
    assert len(page) < 40_000
    second = get(address_in(page, r"\?start=3000&amp;block=0"))
    assert "finish" not in second
    assert get(address_in(second, r"\?start=103000&amp;block=0")).endswith("finish")


def test_a_message_has_text_markdown_and_raw_views(get):
    [run] = stored([], turns=["**Bold** bo@corp.example"])
    view = address_in(get(run), r"\?view=raw").removesuffix("raw")
    assert words(get(view + "text")) == "**Bold** ‹email 1›"
    assert words(get(view + "markdown")) == "Bold ‹email 1›"
    assert '"content": "**Bold** ‹email 1›"' in words(get(view + "raw"))


def test_a_picture_is_served_apart_from_the_page(get):
    picture = b"\x89PNG" + bytes(range(256)) * 2_000
    block = {"type": "image", "base64": b64encode(picture).decode(), "mime_type": "image/png"}
    [run] = stored([], turns=[[{"type": "text", "text": "See"}, block]])
    page = get(run)
    assert len(page) < 40_000
    response = get.client.get(address_in(page, "/pictures/1"))
    assert (response["Content-Type"], response.content) == ("image/png", picture)


def test_pages_of_a_long_conversation_hold_each_message_once(get):
    turns = [f"question-{n}" for n in range(45)]
    last = stored([], lambda sent: AIMessage(f"reply to {len(sent)}"), turns=turns)[-1]
    pages = [re.findall(r"question-\d+", part(get(last, page=n), "side")) for n in (2, 1, 0)]
    assert [question for page in pages for question in page] == turns
    assert "question-0" in get(last, page=999999)


def test_an_unchanged_thread_costs_a_waiting_page_nothing(get):
    [run] = stored([idle])
    version = re.search(r'data-version="(\w+)"', get(run))[1]
    assert get.client.get(f"{run}/parts", {"version": version, "parts": ""}).status_code == 204
    get.client.post(f"{run}/annotate", {"note": "Look at this"})
    assert "Look at this" in get(f"{run}/parts", version=version, parts="")


def test_a_thread_or_the_start_of_an_id_leads_to_a_run(get):
    first, last = stored([], turns=["One", "Two"])
    thread = re.search(r'data-live="(\w+)"', get(last))[1]
    assert get.client.get(f"/threads/{thread}").url == last
    assert get.client.get(f"/runs/{thread}").url == last
    assert get.client.get(f"/threads/{thread}?run=1&span=0").url == f"{first}?span=0"
    assert get.client.get(first[:14].upper().replace("RUNS", "runs")).url == first
    assert get.client.get(f"/threads/{thread}?run=3").status_code == 404
    assert get.client.get("/runs/nonsense").status_code == 404


@pytest.mark.parametrize(
    "query",
    ["span=abc", "span=99999&tab=../x", "closed=,,&page=-4&fold=x", "span=0&page=77&tab=messages"],
)
def test_a_mangled_address_still_shows_the_run(get, query):
    [run] = stored([idle])
    assert "idle" in rows(get(f"{run}?{query}"))


def test_an_auditor_reads_a_run_but_cannot_act_on_it(client_as):
    [run] = stored([idle])
    auditor = client_as("auditor")
    assert "/replay" not in auditor.get(run).text
    for action in ("annotate", "cancel", "decide"):
        assert auditor.post(f"{run}/{action}", {"note": "x"}).status_code == 403


def test_a_runs_metadata_is_shown_masked(get):
    [run] = stored([idle])
    assert '"sender": "‹email 1›"' in words(get(run))


def stamps(page):
    return ".".join(re.findall(r'data-stamp="(\w+)"', page))


def test_a_page_is_sent_only_the_rows_and_messages_that_it_lacks(get):
    [run] = stored([idle], *[calls("lookup", {"query": "a"}) for _ in range(8)], "Done.")
    page = get(run)
    *first_pieces, _ = stamps(part(page, "tree")).split(".")
    *first_messages, _ = stamps(part(page, "side")).split(".")
    update = get(f"{run}/parts", kept=".".join(first_pieces + first_messages))
    assert stamps(update) == stamps(page)
    assert re.findall(r'data-span="(\d+)"', update) == re.findall(r'data-span="(\d+)"', page)[20:]
    assert re.findall(r'class="message (\w+)"', update) == ["ai"]
