"""Stored threads, compared through the API and on the page."""

import pytest
from langchain.agents.middleware import before_model
from langchain_core.messages import RemoveMessage

from tests.analysis.compare.takes import appends, idle
from tests.store.stored import EMAIL, pii, redactor, replay, store
from tests.support.script import calls
from tracer.store import threads


@before_model
def forget(state, runtime):
    return {"messages": [RemoveMessage(each.id) for each in state["messages"][:-1]]}


@pytest.fixture
def compare(api_as):
    client = api_as("developer")
    return lambda a, b: client.get("/api/v1/compare", {"a": a.id, "b": b.id}).json()


@pytest.fixture
def read(client_as):
    client = client_as("auditor")

    def page(a, b, **query):
        reply = client.get("/compare", {"a": a.id, "b": b.id, **query})
        assert reply.status_code == 200
        return reply.text

    return page


def test_different_values_behind_the_same_mask_are_a_difference(compare, read):
    a, b = store(f"I am {EMAIL}"), store("I am someone.else@corp.example")
    assert compare(a, b)["identical"] is False
    page = read(a, b)
    assert "Differs behind a mask" in page
    assert "corp.example" not in page


def test_the_same_value_behind_different_masks_is_no_difference(compare):
    a = store("Write to first@corp.example", f"I am {EMAIL}", middleware=[forget])
    b = store(f"I am {EMAIL}", middleware=[forget])
    assert compare(threads.runs(a)[1], threads.runs(b)[0])["identical"] is True


def test_the_reply_has_the_difference_its_words_the_stacks_and_the_totals(compare):
    original = store(f"I am {EMAIL}", middleware=[pii(), idle])
    found = compare(original, replay(original, f"I am {EMAIL}", middleware=[idle]))
    assert found["first_difference"]["run"] == 1
    assert found["first_difference"]["middleware"] == "PIIMiddleware[email]"
    assert [(each["op"], each["text"]) for each in found["diffs"][0]["pieces"]] == [
        ("equal", "I am "),
        ("delete", "[REDACTED_EMAIL]"),
        ("insert", "‹email 1›"),
    ]
    assert [each["changes"] for each in found["stack"]] == [["removed"], []]
    totals = {each["name"]: (each["a"], each["b"]) for each in found["totals"]}
    assert (totals["Model calls"], totals["Tokens"]) == ((1, 1), (15, 15))
    assert totals["Values exposed"] == (0, 1)
    assert "‹email 1› now reaches a model raw." in found["verdict"]


def test_a_value_that_only_the_original_redacted_stays_masked_in_every_view(compare, read):
    original = store("I am Ingrid", middleware=[redactor("Ingrid")], replies=["Hello, Ingrid."])
    again = replay(original, "I am Ingrid", replies=["Goodbye, Ingrid."])
    views = [read(original, again, step=step) for step in ("answer", "1-", "0-", "1-0", "2-1")]
    assert "Ingrid" not in "".join([*views, read(original, again), str(compare(original, again))])
    assert "Goodbye" in views[0]


def test_a_conversation_that_went_on_does_not_differ_from_its_earlier_replay(compare):
    original = store("Hello", label="goes-on")
    again = replay(original, "Hello")
    assert store("Later", label="goes-on") == original
    assert compare(original, again)["identical"] is True
    assert compare(again, original)["identical"] is True


def test_a_thread_beside_a_run_stands_for_its_run_of_that_number(compare):
    a, b = store("One", "Two", "Three"), store("One", "Two")
    assert compare(a, threads.runs(b)[1])["runs"] == [
        {"number": 2, "state": "same", "same_answer": True}
    ]


def test_steps_without_a_difference_are_folded_until_they_are_opened(read):
    quiet = [before_model(lambda state, runtime: None, name=f"quiet_{n}") for n in range(4)]
    a = store("Hello", middleware=quiet)
    b = store("Hello", middleware=[*quiet, appends("brief", "Be brief.")])
    assert "4 steps without a difference" in read(a, b)
    assert 'step-name">quiet_2' not in read(a, b)
    assert 'step-name">quiet_2' in read(a, b, open=0)


def test_the_page_opens_on_the_first_run_that_differs(read):
    page = read(store("One", "Two", "Three"), store("One", "Two", "Tree"))
    assert 'title="Run 3: different" aria-label="Run 3: different" aria-current' in page
    assert "<del>Three</del><ins>Tree</ins>" in page


def test_tools_are_compared_by_name_before_their_definitions(compare):
    [diff] = compare(store("Hello"), store("Hello", tools=[]))["diffs"]
    assert diff == {"label": "Tools", "pieces": [{"op": "delete", "text": "lookup"}]}


def test_recorded_markup_stays_text(read):
    a = store("<img src=x>", replies=[calls("<b>tool</b>", {"q": "<script>"}), "<i>Done</i>"])
    b = store("<svg onload=x>")
    pages = "".join(read(a, b, step=step) for step in ("answer", "0-0", "1-1", "1-", "2-"))
    assert "&lt;b&gt;tool" in pages
    assert not any(each in pages for each in ("<img src=x", "<svg onload", "<b>tool", "<i>Done"))


def test_a_huge_difference_makes_a_small_page(read):
    page = read(store("alpha " * 200_000), store("beta " * 200_000))
    assert len(page) < 100_000
    assert "characters …" in page


@pytest.mark.parametrize("query", [{"run": "99"}, {"run": "²"}, {"step": "x"}, {"page": "7"}])
def test_a_selection_that_does_not_exist_still_shows_the_verdict(read, query):
    assert "Identical" in read(store("Hello"), store("Hello"), **query)


def test_an_unknown_id_is_named(api_as):
    reply = api_as("developer").get("/api/v1/compare", {"a": store("Hello").id, "b": "abcd"})
    assert (reply.status_code, reply.json()["detail"]) == (404, "There is no thread or run abcd.")
