from urllib.parse import parse_qsl

import pytest
from langchain.agents.middleware import ModelRetryMiddleware, before_model

from tests.store.stored import EMAIL, pii, questions, redactor, replay, store
from tests.support.script import calls
from tracer.errors import ForbiddenError, InvalidError
from tracer.store import annotations, door, notes, search, threads
from tracer.store.models import Run
from tracer.store.search import Filters

pytestmark = pytest.mark.django_db


@before_model
def careless(state, runtime):
    return {"jump_to": "end"}


@before_model(can_jump_to=["end"])
def guard(state, runtime):
    return {"jump_to": "end"}


def test_words_are_found_however_they_are_typed():
    text = "Refund the Café order_A17, Straße 5. 我想申请退款，谢谢 कृपया मदद"
    store(text, replies=[calls("lookup", {"query": "walnut"}), "Sent to accounts."])
    store("Something else 退回款项")

    found = [
        "REFUND",
        "cafe",
        "CAFÉ refund",
        "a17",
        "strasse",
        "退款",
        "申请退款",
        "谢",
        "ｒｅｆｕｎｄ",
    ]
    for typed in [*found, "कृपया", "walnuts", "account", "refunding", '"refund"*', "refund) (order"]:
        assert questions(q=typed) == [text], typed
    for typed in ["refund else", "退谢", "fund", "***", "OR", "' OR 1=1 --"]:
        assert questions(q=typed) == [], typed


def test_a_message_is_found_in_its_own_run_and_a_masked_value_nowhere():
    thread = store(f"Walnut for {EMAIL}", "Hazel")

    assert questions(q="walnut") == ["Walnut for ‹email 1›"]
    assert questions(q=EMAIL) == questions(q="lopez") == []
    assert questions(q=thread.id[:8]) == ["Hazel", "Walnut for ‹email 1›"]
    assert questions(q=threads.runs(thread)[1].id) == ["Hazel"]


def test_each_filter_finds_its_runs():
    stack = [pii(), redactor("Quillon")]
    store("redacted Quillon", middleware=stack, tags=["Beta"], metadata={"plan": "pro"})
    store("clean", middleware=stack, replies=[calls("lookup", {"query": "x"}), "ok"])
    store("ignored", middleware=[careless], name="Billing")
    store("stopped", middleware=[guard], metadata={"plan": 2})
    retry = ModelRetryMiddleware(max_retries=1, initial_delay=0, on_failure="error")
    store("failed", middleware=[retry], replies=[ConnectionError("down")])
    Run.objects.filter(status="failed").update(cost=0.5, duration_us=10**9, stack_name="strict")

    def found(**filters):
        return {question.split()[0] for question in questions(**filters)}

    assert found(agent=" billing ") == found(finding="jump_ignored") == {"ignored"}
    assert found(finding="any", middleware="careless") == found(jump="ignored") == {"ignored"}
    assert found(middleware="careless", hook="before_model", effect="finding") == {"ignored"}
    assert found(middleware="piimiddleware[email]") == {"redacted", "clean"}
    assert found(middleware="names", effect="changed") == {"redacted"}
    assert found(status="FAILED") == {"failed"}
    assert found(hook="after_model") == {"redacted", "clean"}
    assert found(outcome="stopped") == found(jump="taken") == found(effect="jump") == {"stopped"}
    assert found(jump="end") == {"ignored", "stopped"}
    assert found(tool="lookup") == {"clean"}
    assert found(tag="beta") == found(metadata="plan = pro") == {"redacted"}
    assert found(metadata="plan=2") == {"stopped"}
    assert found(metadata="plan") == {"redacted", "stopped"}
    assert found(min_cost="$0.1") == found(min_ms="900000") == found(stack="strict") == {"failed"}
    assert found(model="large", since="1h", max_ms="900000") == {"redacted", "clean", "ignored"}
    assert found(until="2020-01-01") == found(finding="jump_ignored", middleware="guard") == set()
    assert search.finding_counts(Filters(finding="slow_hook"))["jump_ignored"] == 1
    assert "jump_ignored" not in search.finding_counts(Filters(agent="support"))


def test_replays_are_listed_only_on_request():
    replay(store("Original"), "Again")

    assert questions() == ["Original"]
    assert questions(replays="true") == ["Again", "Original"]


def test_pages_neither_skip_nor_repeat_runs_that_started_together():
    first, second = store("a", "b", "c", "d"), store("e", "f", "g")
    Run.objects.filter(thread=first).update(started=first.created)

    def walk(find):
        page = find(Filters(), limit=2)
        items = page.items
        while page.next:
            page = find(Filters(), page.next, 2)
            items += page.items
        return items

    assert sorted(run.id for run in walk(search.find_runs)) == sorted(
        Run.objects.values_list("id", flat=True)
    )
    assert [(run.thread, run.number) for run in walk(search.find_latest_runs)] == [
        (second, 3),
        (first, 4),
    ]
    assert [run.number for run in search.find_latest_runs(Filters(q="b")).items] == [2]
    with pytest.raises(InvalidError):
        search.find_runs(Filters(), "f" * 40)


def test_filters_survive_the_address_bar():
    typed = {"q": " 退款 & more ", "min_ms": "1.50", "max_cost": "0", "replays": "on", "tag": ""}
    filters = Filters.parse(typed | {"since": "2030-01-31T09:00 02:00", "page": "2"})

    assert Filters.parse(dict(parse_qsl(filters.query()))) == filters
    assert (filters.q, filters.min_ms, filters.max_cost) == ("退款 & more", 1.5, 0)
    assert Filters(agent="a").query(agent="", tag="x") == "tag=x"


def test_every_bad_filter_is_named():
    typed = {"since": "soon", "min_ms": "nan", "max_cost": "1,5", "hook": "x", "q": "q" * 501}
    with pytest.raises(InvalidError) as refusal:
        Filters.parse(typed)

    assert refusal.value.fields.keys() == typed.keys()


def test_notes_and_tags_can_be_found_until_they_are_removed():
    [run] = threads.runs(store("Hello", tags=["live"]))
    note = notes.add(run, " Regression\r\nin trimming ", "ana")
    assert notes.set_tags(run, [" To  do", "to do", "", "live", EMAIL]) == [
        "live",
        "To do",
        "‹email›",
    ]

    assert [each.text for each in door.notes(run)] == ["Regression\nin trimming"]
    assert questions(q="regression") == questions(tag="TO DO") == ["Hello"]
    with pytest.raises(ForbiddenError):
        notes.remove(run, note.id, author="ben")
    with pytest.raises(InvalidError):
        notes.add(run, " ", "ana")

    notes.remove(run, note.id, author="ana")
    assert notes.untag(run, "to do") == ["live", "‹email›"]
    assert questions(q="regression") == questions(tag="to do") == []


def test_tags_that_look_the_same_once_masked_are_all_kept():
    [run] = threads.runs(store("Hello"))
    for name in ("al@corp.example", "bo@corp.example", "bug"):
        notes.tag(run, name)

    assert annotations.tags(run) == ["al@corp.example", "bo@corp.example", "bug"]
