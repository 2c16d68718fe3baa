import random

import pytest

from tracer.analysis.privacy.detectors.scanner import Scanner
from tracer.analysis.privacy.edits import Edit

KEY = "sk-proj-" + "abcdEFGH12" * 3


def removed(before, after, is_copy=False, is_redactor=False):
    found = Edit(before, after, Scanner()).removals(is_copy=is_copy, is_redactor=is_redactor)
    return [(before[each.start : each.end], each.strategy) for each in found]


@pytest.mark.parametrize(
    ("before", "after", "values", "strategy"),
    [
        ("Mail al@corp.example now", "Mail [REDACTED_EMAIL] now", ["al@corp.example"], "redact"),
        ("Mail al@corp.example.", "Mail al@****.example.", ["al@corp.example"], "mask"),
        ("al@corp.example", "<email_hash:8da637e0>", ["al@corp.example"], "hash"),
        ("Pay 4111-1111-1111-1111", "Pay ****-****-****-1111", ["4111-1111-1111-1111"], "mask"),
        (
            "Pay 4111 1111 1111 1111 ok",
            "Pay **** **** **** 1111 ok",
            ["4111 1111 1111 1111"],
            "mask",
        ),
        ("From 10.1.2.3 today", "From *.*.*.3 today", ["10.1.2.3"], "mask"),
        ("On 00:1A:2B:3C:4D:5E", "On **:**:**:**:**:5E", ["00:1A:2B:3C:4D:5E"], "mask"),
        ("电话13800138000", "电话138****8000", ["13800138000"], "mask"),
        ("我叫张三，你好", "我叫张*，你好", ["张三"], "mask"),
        ("我叫张三丰，你好", "我叫**，你好", ["张三丰"], "mask"),
        ("我叫张三丰，你好", "我叫[姓名]，你好", ["张三丰"], "redact"),
        ("[Note: x]: Ann left", "[Note: x]: [NAME] left", ["Ann"], "redact"),
        ("**Ann** has id 0a1b2c3d4e", "**[NAME]** has id 0a1b2c3d4e", ["Ann"], "redact"),
        ("I am John Smith.", "I am <PERSON>.", ["John Smith"], "redact"),
        ("I am John Smith.", "I am J*** S****.", ["John", "Smith"], "mask"),
        ("I am Johnson.", "I am J*****n.", ["Johnson"], "mask"),
        ("I am John Smith", "I am PERSON_1", ["John Smith"], "redact"),
        ("I am John", "I am [name]", ["John"], "redact"),
        ("I am John", "I am XXXX", ["John"], "mask"),
        ("I am John", "I am ████", ["John"], "mask"),
        ("I am John", "I am 96d9632f3635", ["John"], "hash"),
        ("Badge EMP-123456 lost", "Badge ****3456 lost", ["EMP-123456"], "mask"),
        (
            "Ann Lee al@corp.example hi",
            "[NAME] [EMAIL] hi",
            ["al@corp.example", "Ann Lee"],
            "redact",
        ),
        ("Ann, [EMAIL] and Bo", "[NAME], [EMAIL] and [NAME]", ["Ann", "Bo"], "redact"),
        ("See /home/mlopez/a.txt", "See /home/****/a.txt", ["mlopez"], "mask"),
        ("See /home/mlopez/a.txt", "See /home/user/a.txt", ["mlopez"], "redact"),
        ("See /home/mlopez/a.txt", "See ~/a.txt", ["mlopez"], "redact"),
        ("Mail al@corp.example now", "Mail  now", ["al@corp.example"], "redact"),
        ("Mail al@corp.example now", "Mail x7@fake.test now", ["al@corp.example"], "redact"),
        ("Mail al@corp.example now", "Mail (email removed) now", ["al@corp.example"], "redact"),
        ("hi i am Ann Lee", "Hi, I am [NAME].\n\nSome data was hidden.", ["Ann Lee"], "redact"),
        ("I am Ann Lee, hello", "Masked: I am [NAME], hello", ["Ann Lee"], "redact"),
        ("I am Ann", "I am [NAME]\n\nSome data was hidden.", ["Ann"], "redact"),
        ("Key 0a1b2c3d4e5f set", "Key [REDACTED] set", ["0a1b2c3d4e5f"], "redact"),
        (f"Key {KEY} fails", "Key sk-... fails", [KEY], "redact"),
        (f"Use {KEY}", "Use sk-proj…", [KEY], "redact"),
        ("Mail alice@corp.example now", "Mail al... now", ["alice@corp.example"], "redact"),
        ("Plan: gold\nSSN: 536-22-8741", "Plan: gold", ["536-22-8741"], "redact"),
        ('{"id": 7, "work_mail": "al@corp.example"}', '{"id": 7}', ["al@corp.example"], "redact"),
        ("Key ACCT_1234 set", "Key [REDACTED] set", ["ACCT_1234"], "redact"),
        (
            "Go to https://a.example/x?y=1 now",
            "Go to [MASKED_URL] now",
            ["https://a.example/x?y=1"],
            "mask",
        ),
    ],
)
def test_a_value_that_gave_way_to_a_placeholder_is_a_redaction(before, after, values, strategy):
    assert removed(before, after) == [(value, strategy) for value in values]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Mail al@corp.example", "Mail al@corp.example\n\n[AI generated] *Not advice.*"),
        ("I recieve mail at al@corp.example", "I receive mail at al@corp.example"),
        ("Mail al@gmial.example", "Mail al@gmail.example"),
        ("Mail AL@Corp.example", "mail al@corp.example"),
        ("Call (415) 555-2671", "Call +14155552671"),
        ("This is important", "This is **important**"),
        ("- one\n- two", "* one\n* two"),
        ("1. one\n2. two", "• one\n• two"),
        ("Title: Plans", "### Plans"),
        ("See the docs", "See [the docs](https://docs.example)"),
        ("Use b for bold", "Use <b>bold</b>"),
        ("<p>Hello</p>", "<div>Hello</div>"),
        ("Hello {name}, welcome", "Hello Ann, welcome"),
        ("Hello [NAME]", "Hello <PERSON>"),
        ("It holds al@corp.example and more", "[cleared]"),
        ("A long result that goes on and on", "A long result [truncated]"),
        (
            "First part. Then a long tail with many more words and al@corp.example in it",
            "First part.",
        ),
        ("Mail al@corp.example", "The user wants a reply by mail, and gave an address for it."),
        ("Write to al@corp.example", "Write to al@co…"),
        ("Hello there", "[INFO] hello there"),
        ("What did I recieve", "What did I receive\n\n[AI]"),
        ("You are a helpful agent.", "You are [Acme] support."),
        ("Sure thing", "[WARNING] I cannot say."),
        ("Request 0a1b2c3d4e", "Request 9f8e7d6c5b"),
        ("Two times three", "Two * three"),
        ("Status is pending", "Status is done"),
        ("Set the level to high", "Set the level to HIGH"),
        ("todo: buy milk", "[TODO] buy milk"),
        ("Use gpt-4 here", "Use GPT_4 here"),
        ("the colour red", "the color red"),
    ],
)
def test_other_changes_are_not_redactions(before, after):
    assert removed(before, after) == []


@pytest.mark.parametrize(
    ("before", "after", "name"),
    [
        ("I am Ann Lee, hello", "I am Bo Ray, hello", "Ann Lee"),
        ("Call Zelda Quist today", "Call Person A today", "Zelda Quist"),
        ("Send it to Maria Okafor.", "Send it to Jane Doe.", "Maria Okafor"),
        ("我叫王小明，你好", "我叫张三，你好", "王小明"),
    ],
)
def test_a_name_that_gave_way_to_a_pseudonym_is_redacted(before, after, name):
    assert removed(before, after) == [(name, "redact")]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("I am Jon Smith, hello", "I am John Smith, hello"),
        ("Ships from New York today", "Ships from Los Angeles today"),
        ("See you on Monday then", "See you on Tuesday then"),
    ],
)
def test_a_corrected_name_or_place_is_no_pseudonym(before, after):
    assert removed(before, after) == []


def test_any_swap_counts_from_a_middleware_that_says_it_is_a_redactor():
    edit = ("About project falcon, hello", "About project heron, hello")
    assert removed(*edit) == []
    assert removed(*edit, is_redactor=True) == [("falcon", "redact")]


def test_a_new_message_is_a_redacted_copy_only_if_it_keeps_the_rest():
    said = "Please send the invoice for March to al@corp.example today"
    assert removed(said, said.replace("al@corp.example", "[EMAIL]"), is_copy=True)
    assert not removed(said, "Summary: the user is [REDACTED_EMAIL].", is_copy=True)
    assert not removed("hello", "[NOTICE]", is_copy=True)


def test_exactly_the_replaced_words_are_found_in_any_text():
    rng = random.Random(2)
    words = [
        "the",
        "order",
        "was",
        "sent",
        "to",
        "our",
        "depot",
        "and",
        "then",
        "lost",
        "again",
        "on",
        "Monday",
    ]
    for _ in range(300):
        names = [f"Name{chr(97 + n)} Sur{chr(97 + n)}" for n in range(rng.randint(1, 4))]
        parts = [f"{' '.join(rng.choices(words, k=rng.randint(1, 9)))} {name}" for name in names]
        before = after = " ".join(parts) + rng.choice(["", ".", " today"])
        mark = rng.choice(["[NAME]", "<PERSON>", "****", "[REDACTED]"])
        for name in names:
            after = after.replace(name, mark)
        after = rng.choice(["", "Note: "]) + after
        assert [value for value, _ in removed(before, after)] == names, (before, after)


def test_thousands_of_values_in_one_text_are_all_found():
    before = "\n".join(f"row {n}, u{n}@corp.example" for n in range(8000))
    after = "\n".join(f"row {n}, [REDACTED_EMAIL]" for n in range(8000))
    assert len(removed(before, after)) == 8000
    assert len(removed(before, f"Checked.\n{after}")) == 8000
