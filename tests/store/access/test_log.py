import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from tracer.store.access import log
from tracer.store.access.models import LogEntry, LogHead


@pytest.fixture
def five(db):
    return [log.append("ada", "reveal", f"thread {n}", "ticket", {"n": n}) for n in range(5)]


def test_an_empty_log_is_intact(db):
    assert (log.verify().intact, log.verify().entries) == (True, 0)


def test_an_untouched_log_is_intact_and_ends_in_its_last_digest(five):
    verdict = log.verify()
    assert (verdict.intact, verdict.entries, verdict.head) == (True, 5, five[-1].digest)


@pytest.mark.parametrize(
    "edit",
    [
        {"actor": "bob"},
        {"action": "export"},
        {"subject": "another"},
        {"reason": ""},
        {"details": {"n": 7}},
        {"time": "2020-01-01T00:00:00Z"},
        {"digest": "0" * 64},
    ],
    ids=lambda edit: next(iter(edit)),
)
def test_an_edit_of_any_field_is_found(five, edit):
    LogEntry.objects.filter(number=3).update(**edit)
    verdict = log.verify()
    assert (verdict.intact, verdict.entries, verdict.message) == (False, 2, "Entry 3 was altered.")


@pytest.mark.parametrize("number", [1, 3, 5])
def test_a_deleted_entry_is_found_wherever_it_stood(five, number):
    LogEntry.objects.filter(number=number).delete()
    assert log.verify().message == f"Entry {number} is missing."


def test_an_entry_added_past_the_end_is_found(five):
    five[0].number = 7
    five[0].save()
    assert not log.verify().intact


def test_moving_the_head_back_does_not_excuse_the_entries_after_it(five):
    LogEntry.objects.filter(number=3).delete()
    LogHead.objects.update(number=2)
    assert log.verify().message == "Entry 3 is missing."


def test_the_command_prints_the_head_or_fails(five):
    assert five[-1].digest in call_command("verifylog")
    LogEntry.objects.filter(number=2).update(actor="bob")
    with pytest.raises(CommandError, match="Entry 2 was altered"):
        call_command("verifylog")


def test_odd_text_and_numbers_survive_the_database(db):
    chance = random.Random(5)
    odd = ["\0", "\ud800", "电话", '"', "\\", "\r\n", "é", "🙂"]
    for _ in range(30):
        text = "".join(chance.choices(odd, k=4))
        details = {text: [text, 2**64 + 1, 1e30, float("nan"), None, True], 3: (1,)}
        log.append("ada", "reveal", text, text, details)
    assert (log.verify().intact, log.verify().entries) == (True, 30)


def test_entries_come_newest_first_by_action_and_page(five):
    log.append("ada", "export", "thread 9")
    assert [entry.number for entry in log.entries("reveal", before=5, limit=2)] == [4, 3]
    assert log.actions() == ["export", "reveal"]


def test_writers_at_once_make_one_chain(transactional_db):
    def write(name):
        for _ in range(10):
            log.append(name, "reveal", "thread")
        connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, "abcdef"))
    assert (log.verify().intact, log.verify().entries) == (True, 60)
