import random
from html.parser import HTMLParser

import pytest

from tracer.analysis.worddiff import diff
from tracer.web.rendering import code, formats, text

HOSTILE = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "![pixel](https://tracker.example/p.png)",
    "[click](javascript:alert(1))",
    "[click](data:text/html,<script>1</script>)",
    "[click](/sign-out)",
    '[a](https://a.example "‹email 1›")',
    "[a](https://a.example/‹email&#32;1›)",
    '<div hx-get="/people" hx-trigger="load">',
    "| a |\n|:-:|\n| b |",
    '```" onmouseover="alert(1)\ncode\n```',
    "‹<b onclick=1>›",
    "\0\ud800\u202e",
]


def tags_in(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html.encode().decode())
    return found


@pytest.mark.parametrize("seed", range(30))
def test_recorded_text_can_run_nothing_and_load_nothing(seed):
    chance = random.Random(seed)
    recorded = chance.choice([" ", "\n\n"]).join(chance.sample(HOSTILE, 5))
    for html in (
        text.plain(recorded),
        text.markdown(recorded),
        text.difference(diff("", recorded)),
    ):
        for tag, attributes in tags_in(html):
            assert tag not in ("script", "img", "div", "iframe", "b")
            assert attributes.keys() <= {"class", "href", "rel"}
            assert attributes.get("href", "https://").startswith("https://")


def test_markdown_keeps_its_formatting_and_marks_masks():
    html = text.markdown("**Write** to ‹email 1›\n\n- one")
    assert "<strong>Write</strong>" in html
    assert '<span class="mask">‹email 1›</span>' in html
    assert "<li>one</li>" in html


def test_a_difference_in_a_long_text_shows_the_change_and_leaves_out_the_rest():
    before = "same " * 50_000
    html = text.difference(diff(before + "old", before + "new"))
    assert html.endswith("<del>old</del><ins>new</ins>")
    assert "249,600 characters" in html
    assert len(html) < 1_000


def test_source_is_escaped_and_numbered_from_its_first_line():
    html = code.python('def f():\n    """<b>\n    more"""\n', 41)
    assert [
        attributes["data-line"] for _, attributes in tags_in(html) if "data-line" in attributes
    ] == ["41", "42", "43"]
    assert "&lt;b&gt;" in html


@pytest.mark.parametrize(
    ("micros", "written"),
    [
        (None, "–"),
        (12, "12 µs"),
        (999.7, "1.0 ms"),
        (120_400, "120 ms"),
        (999_700, "1.0 s"),
        (59_990_000, "1 min 0 s"),
        (3_720_000_000, "1 h 2 min"),
    ],
)
def test_a_duration_never_rounds_up_to_a_whole_next_unit(micros, written):
    assert formats.duration(micros) == written


def test_a_tiny_cost_is_not_shown_as_free():
    assert list(map(formats.money, (None, 0, 0.00001, 0.0123, 1234.5))) == [
        "unpriced",
        "$0",
        "<$0.0001",
        "$0.0123",
        "$1,234.50",
    ]


def test_a_gist_drops_markdown_but_not_a_redactors_stars():
    reply = "## Card\nIt is **valid**: ****-1111, al@****.example, J**\n\n|---|---|\n2**3"
    assert text.gist(reply) == "Card It is valid: ****-1111, al@****.example, J** 2**3"
