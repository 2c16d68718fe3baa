import random

import pytest
from langchain.agents.middleware import PIIMiddleware
from langchain.agents.middleware.pii import PIIDetectionError

from tests.analysis.privacy.redactors import EMAIL, echo, replacing
from tests.support.played import play
from tracer.analysis.privacy import walk
from tracer.analysis.privacy.masked import MaskedContents
from tracer.analysis.privacy.masks import Masks, Secret
from tracer.recording.values import Instance, Message, leaves


def shown(runs, masks):
    """Every scalar that a page could read from these runs."""
    contents = MaskedContents(runs[0].contents, masks)
    snapshots = [contents.snapshot(digest) for run in runs for digest in walk.run_snapshots(run)]
    return " ".join(map(str, leaves([dict(each) for each in snapshots if each])))


def learned(runs):
    masks = Masks()
    for run in runs:
        masks.learn(run)
    return masks


def test_a_value_is_masked_in_spans_from_before_the_hook_and_in_earlier_runs():
    runs = play(
        [replacing("I am Zelda", "I am [NAME]")], echo, turns=["Is zelda in?", "I am Zelda"]
    )
    text = shown(runs, learned(runs))
    assert "Is ‹name 1› in?" in text
    assert "zelda" not in text.lower()


def test_the_raw_match_in_a_blocks_error_is_masked():
    stack = [PIIMiddleware("badge", detector=r"B-\d+", strategy="block")]
    runs = play(stack, turns=["I am B-7741"], fails=PIIDetectionError)
    error = MaskedContents(runs[0].contents, learned(runs)).snapshot(runs[0].end.error.detail)
    assert error["attributes"]["matches"][0]["value"] == "‹badge 1›"
    assert "B-7741" not in shown(runs, learned(runs))


def test_numbers_go_on_from_the_stored_secrets():
    masks = Masks([Secret("bo@corp.example", "email", 4)])
    assert masks.learn_text(f"BO@corp.example, {EMAIL}") == [Secret(EMAIL, "email", 5)]
    assert masks.text(f"{EMAIL} bo@corp.example") == "‹email 5› ‹email 4›"


@pytest.mark.parametrize(
    ("value", "kind", "text", "masked"),
    [
        ("alice", "x", "Alice, malice, alice_2, 用户alice", "‹x 1›, malice, ‹x 1›_2, 用户‹x 1›"),
        ("张三", "x", r'{"to": "\u5f20\u4e09"} %E5%BC%A0%E4%B8%89', '{"to": "‹x 1›"} ‹x 1›'),
        ("Ann Lee", "x", r"Hi\nAnn Lee ?q=Ann+Lee", r"Hi\n‹x 1› ?q=‹x 1›"),
        ("+86 138 0013 8000", "phone", "13800138000 138-0013-8000", "‹phone 1› ‹phone 1›"),
        (EMAIL, "email", f"v{EMAIL} {EMAIL}", "‹email› ‹email 1›"),
        ("4821", "pin", "4821 148210", "‹pin 1› 148210"),
    ],
)
def test_a_value_is_masked_in_each_spelling_and_not_inside_another(value, kind, text, masked):
    assert Masks([Secret(value, kind, 1)]).text(text) == masked


def test_keys_bytes_numbers_and_named_fields_are_masked():
    value = {
        EMAIL: (EMAIL.encode(), 4111111111111111, 12),
        "x": Instance("C", {"password": "hunter2!"}),
    }
    assert Masks().value(value) == {
        "‹email›": ("‹email›".encode(), "‹credit_card›", 12),
        "x": Instance("C", {"password": "‹password›"}),
    }


def test_two_keys_with_one_mask_both_keep_their_items():
    assert sorted(Masks().value({EMAIL: 1, "bo@corp.example": 2}).values()) == [1, 2]


def test_a_value_that_is_split_between_two_text_blocks_is_masked():
    blocks = [{"type": "text", "text": "Mail al@co"}, {"type": "text", "text": "rp.example"}]
    assert Masks().value(Message("ai", blocks)).text == "Mail ‹email›"


def test_a_picture_is_left_whole():
    picture = "data:image/png;base64," + "AAAA/Ann+" * 50
    assert Masks([Secret("Ann", "name", 1)]).value(picture) == picture


def test_unprintable_characters_are_shown_as_symbols():
    runs = play([], turns=[f"a\0b \ud800 {EMAIL}"], context={"k\ud800": 1})
    assert "k\ufffd" in shown(runs, learned(runs))
    assert "a␀b \ufffd ‹email 1›" in shown(runs, learned(runs))


def test_masking_leaves_no_secret_and_is_the_same_the_second_time():
    rng = random.Random(3)
    values = ["Ann Lee", "Lee Road", "name", "张三", EMAIL, "4111111111111111", "1"]
    masks = Masks(Secret(value, "name", number) for number, value in enumerate(values, 1))
    for _ in range(500):
        parts = rng.choices([*values, "Ann Lee Road", "İx", "的", "\ud800", "ok"], k=6)
        masked = masks.text(rng.choice([" ", "，", "\n"]).join(parts))
        assert not any(word in masked for word in ("Ann", "Lee", "Road", "张", "corp", "4111"))
        assert masks.text(masked) == masked


def test_a_middlewares_plain_hash_of_a_message_is_not_shown():
    runs = play([PIIMiddleware("email")], turns=["My phone is 13800138000"])
    [fingerprint] = runs[0].state_after["pii_input_fingerprints"]["PIIMiddleware[email]"].values()
    assert fingerprint not in shown(runs, learned(runs))


def test_content_that_arrives_late_is_learned_then():
    [run] = play([], turns=[f"{EMAIL} " + "long " * 100])
    whole, masks, arrived = run.contents.fetch, Masks(), False
    run.contents.fetch = lambda digest: (
        whole(digest) if arrived or whole(digest)[:1] != b"t" else None
    )
    assert masks.learn(run) == []
    arrived = True
    assert masks.learn(run) == [Secret(EMAIL, "email", 1)]
