import json
import unicodedata
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st

from tracer.cli.printing import junit, terminal

any_text = st.text(
    st.characters(exclude_categories=()) | st.sampled_from("\x1b\x9b\r\n\ud800\uffff")
)
quickly = settings(derandomize=True, max_examples=200, deadline=None)


@quickly
@given(any_text)
def test_a_line_has_no_control_character(text):
    assert not {unicodedata.category(each) for each in terminal.line(text)} & {"Cc", "Cs"}


@quickly
@given(st.text())
def test_json_made_safe_for_a_terminal_has_the_same_value(text):
    assert json.loads(terminal.paragraph(json.dumps(text, ensure_ascii=False))) == text


@quickly
@given(any_text)
def test_a_junit_report_is_well_formed_whatever_it_quotes(text):
    item = {"thread": "a", "replay": None, "outcome": "changed", "message": text}

    suite = ElementTree.fromstring(junit.report({"items": [item]}, text)).find("testsuite")

    assert suite.get("failures") == "1"


def test_wide_characters_keep_the_columns_in_line():
    _, wide, narrow = terminal.table(["a", "b"], [["客服", "x"], ["shop", "y"]])

    assert (wide, narrow) == ("客服  x", "shop  y")
