import random

import pytest
import re2

from tests.analysis.privacy.score import examples, precision, recall, score
from tracer.analysis.privacy.detectors.scanner import DETECTORS, Scanner
from tracer.errors import InvalidError


def found(text, **patterns):
    return [(kind, text[start:end]) for start, end, kind in Scanner(patterns).scan(text)]


def test_precision_and_recall_on_the_labelled_set_hold():
    counts, mistakes = score()
    assert precision(counts["all"]) >= 0.97, mistakes
    assert recall(counts["all"]) >= 0.95, mistakes


@pytest.mark.parametrize(
    ("lead", "tail"), [("请看", "谢谢"), ("（", "）"), ("x\n", "\ty"), ('"', '",')]
)
def test_what_is_found_in_a_line_is_found_beside_other_text(lead, tail):
    for text, wanted in examples():
        alone = set(found(text)) & wanted
        assert alone <= set(found(lead + text + tail)), text


@pytest.mark.parametrize("detector", DETECTORS, ids=lambda each: each.find.__name__)
def test_a_detectors_clue_is_in_every_text_where_it_finds_something(detector):
    rng, clue = random.Random(3), re2.compile(detector.clue)
    lines = [text for text, _ in (*examples(), *examples("unseen.txt")) if any(detector.find(text))]
    assert lines
    for line in lines:
        assert clue.search(line), line
        for _ in range(200):
            at = rng.randrange(len(line))
            text = line[:at] + rng.choice(["", *" .:-_/\\'0aF是"]) + line[at + rng.randrange(3) :]
            assert clue.search(text) or not any(detector.find(text)), text


def test_a_card_with_any_one_digit_changed_is_not_a_card():
    card = "4539578763621486"
    assert found(card) == [("credit_card", card)]
    for place, digit in enumerate(card):
        assert found(card[:place] + str((int(digit) + 1) % 10) + card[place + 1 :]) == []


def test_generated_ids_and_times_are_never_taken_for_values():
    rng = random.Random(5)
    for _ in range(3000):
        hexes = [f"{rng.getrandbits(4 * size):0{size}x}" for size in (8, 4, 4, 4, 12)]
        text = (
            f"run {'-'.join(hexes)} {''.join(hexes)} at {rng.randint(1_500_000_000, 1_900_000_000)}"
        )
        assert found(f"{text}, {rng.uniform(0, 1e6):.2f} EUR, p={rng.random()}") == []


def test_an_operators_pattern_names_its_type_and_works_beside_chinese():
    assert found("工号E-1234已离职", employee=r"\bE-\d{4}\b") == [("employee", "E-1234")]


def test_an_operators_pattern_cannot_backtrack():
    assert found("a" * 50_000 + "!", slow=r"(a+)+b") == []


def test_a_bad_pattern_is_refused_by_name():
    with pytest.raises(InvalidError, match="'employee' is not valid"):
        Scanner({"employee": "E-("})


@pytest.mark.parametrize("unit", ["a", "a@", "a.", "1", "1.", "a:", "sk-", "eyJ", "://a", "token="])
def test_a_value_is_found_after_a_long_run_of_near_misses(unit):
    assert found(unit * (100_000 // len(unit)) + " al@corp.example")[-1] == (
        "email",
        "al@corp.example",
    )
