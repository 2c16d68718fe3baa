import random

import pytest

from tracer.analysis.worddiff import diff


def differences(before, after):
    pieces = diff(before, after)
    assert "".join(text for op, text in pieces if op != "insert") == before
    assert "".join(text for op, text in pieces if op != "delete") == after
    return [piece for piece in pieces if piece.op != "equal"]


@pytest.mark.parametrize(
    ("before", "after", "deleted", "inserted"),
    [
        ("Send it on Monday.", "Send it on Friday.", "Monday", "Friday"),
        ("我的订单在北京仓库", "我的订单在上海仓库", "北京", "上海"),
        ("电话13800138000谢谢", "电话***谢谢", "13800138000", "***"),
        ("Mail ‹email 1› now", "Mail ‹email 2› now", "‹email 1›", "‹email 2›"),
        ("a big red car", "a small blue car", "big red", "small blue"),
        ("यह किताब है", "यह कलम है", "किताब", "कलम"),
        ("ok 👍🏽", "ok 👍🏿", "👍🏽", "👍🏿"),
    ],
)
def test_whole_words_are_marked(before, after, deleted, inserted):
    assert differences(before, after) == [("delete", deleted), ("insert", inserted)]


def test_the_pieces_always_spell_both_texts():
    rng = random.Random(1)
    for _ in range(500):
        differences(
            *("".join(rng.choices("ab  .\n字\0\ud800‹›", k=rng.randrange(30))) for _ in "12")
        )
    assert diff("", "") == []


def test_two_words_are_found_at_the_ends_of_a_huge_text():
    body = "".join(f"Line {number} of the report.\n" for number in range(100_000))
    found = differences(f"old {body} first", f"new {body} last")
    assert [text for _, text in found] == ["old", "new", "first", "last"]


def test_huge_unrelated_texts_are_shown_as_replaced():
    before, after = (" ".join(f"{word}{n}." for n in range(50_000)) for word in "ab")
    assert [op for op, _ in differences(before, after)] == ["delete", "insert"]
