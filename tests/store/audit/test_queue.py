import csv
import datetime as dt
import io

import pytest
from langchain.agents.middleware import wrap_tool_call
from langchain_core.messages import ToolMessage

from tests.store.stored import ADMIN, EMAIL, deliver, pii, questions, redactor, replay, store, talk
from tests.support.script import calls
from tracer import limits
from tracer.errors import ForbiddenError, InvalidError, NotFoundError, TooLargeError
from tracer.store import door, erasure, threads
from tracer.store.access import log
from tracer.store.access.roles import Actor
from tracer.store.audit import ledger, queue, reports, reviews
from tracer.store.audit.models import Item, Review, State
from tracer.store.audit.queue import Filters
from tracer.store.audit.reveal import reveal
from tracer.store.audit.threads import Audit

pytestmark = pytest.mark.django_db
LATE = ["Is Zelda in?", "Two", "Three", "Four", "I am Zelda"]


def listed(**filters):
    return [(item.code, item.mask) for item in queue.page(Filters(**filters), 0, 100)]


def leak():
    return store(f"I am {EMAIL}", middleware=[pii()], replies=[f"Hello, {EMAIL}"])


def test_leaks_come_first_and_each_filter_counts_what_the_others_leave():
    leak()
    store(f"Mail {EMAIL}", middleware=[pii()], name="other")
    store("Call 13800138000")
    assert [code for code, _ in listed()] == ["leak", "unredacted", "redacted"]
    assert listed(reached="answer") == [("leak", "‹email 1›")]
    counts = queue.counts(Filters(type="email", agent="support"))
    assert (counts.total, counts.by["kind"]) == (1, {"leak": 1})
    assert (counts.by["type"], counts.by["agent"]) == (
        {"email": 1, "phone": 1},
        {"support": 1, "other": 1},
    )


def test_a_period_includes_both_its_days():
    today, day = leak().updated.date(), dt.timedelta(days=1)
    assert listed(since=today, until=today)
    assert listed(since=today + day) == listed(until=today - 2 * day) == []
    with pytest.raises(InvalidError, match="ends before it starts"):
        listed(since=today, until=today - day)


def test_one_value_has_one_fingerprint_in_every_thread_and_spelling():
    first = store("Card 4111 1111 1111 1111")
    store("Card 4111111111111111, or 5555555555554444")
    [line] = Audit(first).values
    assert line.elsewhere == 1
    assert listed(fingerprint=line.item.fingerprint) == [("unredacted", "‹credit_card 1›")] * 2


@pytest.mark.parametrize("in_one_process", [True, False])
def test_a_name_redacted_in_run_five_is_a_leak_of_run_one_and_leaves_search(in_one_process):
    bodies = talk(*LATE, middleware=[redactor("Zelda", when="I am")])
    thread = deliver(bodies[:4])
    assert questions(q="Zelda") == ["Is Zelda in?"]
    if not in_one_process:
        ledger._ledgers.take(bytes(thread.key))
    deliver(bodies[4:])
    [item] = Item.objects.all()
    assert (item.code, item.run, item.places) == ("leak", 1, ["model"])
    rows = door.open_thread(thread).rows
    assert (rows[0].summary.question, questions(q="Zelda")) == ("Is ‹name 1› in?", [])
    assert [len(row.findings) for row in rows] == [0, 0, 0, 0, 1]


def test_a_leak_is_a_finding_of_its_own_run_only_and_a_repeated_batch_adds_nothing():
    replies = [calls("lookup", {"query": EMAIL}), "Done."]
    bodies = talk(f"I am {EMAIL}", "Thanks", middleware=[pii()], replies=replies)
    rows = door.open_thread(deliver(bodies + bodies)).rows
    assert [[each.code for each in row.findings] for row in rows] == [["redaction_leak"], []]
    assert Item.objects.count() == 1


def test_a_replay_without_the_redactor_keeps_the_mask_and_stays_out_of_the_queue():
    original = store("I am Zelda", middleware=[redactor("Zelda")])
    [line] = Audit(replay(original, "I am Zelda")).values
    assert (line.row.mask, line.row.middleware, line.row.reached) == ("‹name 1›", None, ["model"])
    assert (listed(), listed(replays=True)) == (
        [("redacted", "‹name 1›")],
        [("unredacted", "‹name 1›")],
    )


def test_a_value_that_a_model_makes_up_as_a_tools_name_is_masked_in_the_notice():
    @wrap_tool_call
    def refuse(request, handler):
        return ToolMessage("No.", tool_call_id=request.tool_call["id"])

    store("Hi", middleware=[refuse], replies=[calls(EMAIL, {}), "Done."])
    messages = [item.message for item in Item.objects.filter(middleware="refuse")]
    assert messages == ["refuse answered a call of ‹email 1› without running it."]


def test_reviews_are_kept_in_order_with_masked_comments():
    leak()
    item = Item.objects.get()
    reviews.review([item.pk], State.FLAGGED, f"  Ask {EMAIL}\r\nfirst ", ADMIN)
    reviews.review([item.pk], State.FALSE_POSITIVE, "", Actor("ana", "auditor"))
    assert [(each.state, each.author, each.comment) for each in reviews.of(item)] == [
        ("flagged", "admin", "Ask ‹email 1›\nfirst"),
        ("false_positive", "ana", ""),
    ]
    assert (listed(state="open"), len(listed(state="false_positive"))) == ([], 1)


def test_a_review_can_cover_the_same_value_in_other_threads():
    threads_ = [store(f"Mail {each}") for each in (EMAIL, EMAIL.upper(), "bo@corp.example")]
    item = Item.objects.get(thread=threads_[0])
    assert reviews.review([item.pk], State.ACCEPTED, "Ours", ADMIN, everywhere=True) == 2
    assert Item.objects.get(state=State.OPEN).thread == threads_[2]


def test_an_accepted_value_is_open_again_only_once_it_gets_out():
    said = f"I am {EMAIL}"
    bodies = talk(said, said, "Who am I?", middleware=[pii()], replies=["Hi", "Hi", EMAIL])
    deliver(bodies[:1])
    reviews.review([Item.objects.get().pk], State.ACCEPTED, "", ADMIN)
    deliver(bodies[1:2])
    assert listed(state="accepted") == [("redacted", "‹email 1›")]
    deliver(bodies[2:])
    assert listed(state="open") == [("leak", "‹email 1›")]


def test_a_review_of_a_missing_item_or_with_too_long_a_comment_changes_nothing():
    leak()
    known = Item.objects.get().pk
    with pytest.raises(NotFoundError):
        reviews.review([known, known + 1], State.ACCEPTED, "", ADMIN)
    with pytest.raises(InvalidError, match="at most"):
        reviews.review([known], State.ACCEPTED, "x" * (limits.NOTE_LENGTH + 1), ADMIN)
    assert len(listed(state="open")) == 1


def test_erasing_a_thread_takes_its_items_and_reviews():
    thread = leak()
    reviews.review([Item.objects.get().pk], State.FLAGGED, "Bad", ADMIN)
    erasure.erase([thread], "admin")
    assert (Item.objects.count(), Review.objects.count()) == (0, 0)


def test_a_reveal_is_logged_with_a_masked_reason():
    thread = threads.get(leak().id)
    assert reveal(thread, " Email-1 ", f"{EMAIL} asked", Actor("ana", "auditor")) == EMAIL
    [entry] = log.entries("reveal")
    assert (entry.actor, entry.subject, entry.reason) == ("ana", thread.id, "‹email 1› asked")
    assert entry.details == {"value": "‹email 1›"}


@pytest.mark.parametrize(
    ("mask", "reason", "role", "refusal"),
    [
        ("‹email 1›", "Why not", "developer", ForbiddenError),
        ("‹email 1›", " \n", "auditor", InvalidError),
        ("‹email 2›", "Why not", "auditor", NotFoundError),
    ],
)
def test_a_reveal_needs_a_permission_a_reason_and_a_known_mask(mask, reason, role, refusal):
    with pytest.raises(refusal):
        reveal(leak(), mask, reason, Actor("ana", role))
    assert log.entries("reveal") == []


def test_the_csv_report_has_masks_reviews_and_no_formula_and_is_logged():
    store(f"I am {EMAIL}", middleware=[pii()], name="=cmd()")
    reviews.review([Item.objects.get().pk], State.FLAGGED, '@SUM(A1), "好"\nnext', ADMIN)
    data = reports.as_csv(Filters(), ADMIN)
    [row] = csv.DictReader(io.StringIO(data.decode("utf-8-sig")))
    assert (row["agent"], row["comment"]) == ("'=cmd()", '\'@SUM(A1), "好"\nnext')
    assert (row["mask"], row["result"], row["review"]) == ("‹email 1›", "redacted", "flagged")
    assert data.startswith(b"\xef\xbb\xbf")
    assert log.entries("export")[0].details == {"as": "csv", "rows": 1}


def test_a_report_past_the_limit_is_refused(monkeypatch):
    store(f"{EMAIL}, bo@corp.example")
    monkeypatch.setattr(limits, "REPORT_ROWS", 1)
    with pytest.raises(TooLargeError, match="shorter period"):
        reports.as_csv(Filters(), ADMIN)
