"""Initials and formats hide a value. Abbreviations, reformatted dates and tags do not."""

import pytest

from tests.analysis.privacy.redactors import echo, replacing
from tests.support.played import play
from tracer.analysis.privacy.masks import Masks


def hidden(said, old, new):
    masks = Masks()
    [run] = play([replacing(old, new)], echo, turns=[said])
    masks.learn(run)
    return sorted({each.value for each in masks.redactions.of(run)}), masks.text(said)


@pytest.mark.parametrize("sentence", ["Ask {} about it", "It is for {}.", "{}"])
@pytest.mark.parametrize(
    ("old", "new", "values"),
    [
        ("Ann Lee", "A.L.", ["Ann Lee"]),
        ("Ann Lee", "AL", ["Ann Lee"]),
        ("Ingrid Vollmer", "I.V.", ["Ingrid Vollmer"]),
        ("Ingrid Vollmer", "IV", ["Ingrid Vollmer"]),
        ("Ingrid Vollmer", "I V", ["Ingrid Vollmer"]),
        ("Ingrid Vollmer", "iv", ["Ingrid Vollmer"]),
        ("Ingrid Vollmer", "Ingrid V", ["Vollmer"]),
        ("Ingrid Vollmer", "I Vollmer", ["Ingrid"]),
        ("INGRID VOLLMER", "IV", ["INGRID VOLLMER"]),
        ("ingrid vollmer", "I.V.", ["ingrid vollmer"]),
        ("ingrid vollmer", "i.v.", ["ingrid vollmer"]),
        ("ingrid vollmer", "IV", ["ingrid vollmer"]),
        ("ingrid vollmer", "iv", ["ingrid vollmer"]),
        ("ingrid vollmer", "ingrid v.", ["vollmer"]),
        ("aaliyah al-farsi", "aa", ["aaliyah al-farsi"]),
        ("Ingrid vollmer", "I.V.", ["Ingrid vollmer"]),
        ("ingrid vollmer, uwe roth", "IV, UR", ["ingrid vollmer", "uwe roth"]),
        ("Ingrid Maria Vollmer-Roth", "IV", ["Ingrid Maria Vollmer-Roth"]),
        ("Ingrid van Vollmer", "IvV", ["Ingrid van Vollmer"]),
        ("Ingrid M. Vollmer", "IMV", ["Ingrid M. Vollmer"]),
        ("Oisín O'Dwyer", "OO", ["Oisín O'Dwyer"]),
        ("Élodie Şahin", "ES", ["Élodie Şahin"]),
        ("Ярослав Петренко", "ЯП", ["Ярослав Петренко"]),
        ("Ingrid West", "I.W.", ["Ingrid West"]),
        ("Eva Vogel", "EV", ["Eva Vogel"]),
        ("Miles Okafor", "M.O.", ["Miles Okafor"]),
        ("Per Lindqvist", "PL", ["Per Lindqvist"]),
        ("Yuna Oh", "Y.O.", ["Yuna Oh"]),
        ("Ingrid Blankenship", "I.B.", ["Ingrid Blankenship"]),
        ("Ingrid Holliday", "IH", ["Ingrid Holliday"]),
        ("Ingrid Sessions", "I.S.", ["Ingrid Sessions"]),
        ("Ingrid Key", "Ingrid K.", ["Key"]),
        ("Ingrid", "I.", ["Ingrid"]),
        ("Miles", "M.", ["Miles"]),
        ("王小明", "WXM", ["王小明"]),
        ("Ingrid Vollmer", "I. V.", ["Ingrid Vollmer"]),
        ("Ingrid Vollmer", "Ingrid V.", ["Vollmer"]),
        ("Ingrid Vollmer", "I. Vollmer", ["Ingrid"]),
        ("Ingrid van Vollmer", "I.V.", ["Ingrid van Vollmer"]),
        ("Jean-Luc Émond", "J.-L. É.", ["Jean-Luc Émond"]),
        ("Ingrid Vollmer, Uwe Roth", "I.V., U.R.", ["Ingrid Vollmer", "Uwe Roth"]),
        ("1984-03-09", "YYYY-MM-DD", ["1984-03-09"]),
        ("09/03/1984", "dd/mm/yyyy", ["09/03/1984"]),
        ("1984-03-09", "1984-MM-DD", ["1984-03-09"]),
        ("09/03/1984", "XX/XX/1984", ["09/03/1984"]),
        ("1984-03-09", "0000-00-00", ["1984-03-09"]),
        ("March 9, 1984", "YYYY-MM-DD", ["March 9, 1984"]),
        ("1984年3月9日", "YYYY年MM月DD日", ["1984年3月9日"]),
        ("1984-03-09", "1984-**-**", ["1984-03-09"]),
        ("1984-03-09", "DATE", ["1984-03-09"]),
        ("90210", "902XX", ["90210"]),
        ("Ann Lee", "Ann L", ["Lee"]),
        ("09/27", "MM/YY", ["09/27"]),
        ("8821-3377", "NNNN-NNNN", ["8821-3377"]),
        ("born 1984-03-09", "born 1984", ["1984-03-09"]),
        ("DOB: 9 March 1984", "DOB: 1980s", ["9 March 1984"]),
        ("Ingrid Vollmer 1984-03-09", "I.V. YYYY-MM-DD", ["1984-03-09", "Ingrid Vollmer"]),
        ("Ingrid Vollmer, 1984-03-09", "[NAME], YYYY-MM-DD", ["1984-03-09", "Ingrid Vollmer"]),
    ],
)
def test_a_value_that_gave_way_to_initials_or_a_format_is_masked(sentence, old, new, values):
    found, shown = hidden(sentence.format(old), old, new)
    assert found == values
    assert not any(value in shown for value in values)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("New York", "N.Y."),
        ("United States", "U.S."),
        ("Los Angeles", "L.A."),
        ("Machine Learning", "ML"),
        ("machine learning", "ML"),
        ("New York", "NY"),
        ("Purchase Order", "PO"),
        ("Electric Vehicle", "EV"),
        ("Supply Chain", "SC"),
        ("Gross Margin", "GM"),
        ("Body Mass Index", "BMI"),
        ("miles per gallon", "MPG"),
        ("Customer Relationship Management", "CRM"),
        ("as soon as possible", "ASAP"),
        ("by the way", "btw"),
        ("ten minutes", "ten m."),
        ("an apple", "a pear"),
        ("teh", "the"),
        ("tall old elms grow", "toe nails"),
        ("Question", "Q."),
        ("Plan Bravo", "Plan B"),
        ("1984-03-09", "**1984**-**03**-**09**"),
        ("A.L.", "Ann Lee"),
        ("09/03/1984", "1984-03-09"),
        ("09/03/1984", "1984-03-09 (YYYY-MM-DD)"),
        ("born 1984-03-09", "born March 9, 1984"),
        ("since 1984-03-09", "since 1984"),
        ("YYYY-MM-DD", "2027-01-04"),
        ("ISO", "YYYY-MM-DD"),
        ("12:30:45", "12:00:00"),
        ("1250 cm", "12500 mm"),
        ("1000123", "1000000"),
    ],
)
def test_an_abbreviation_or_a_reformatted_number_is_no_redaction(old, new):
    said = f"We spoke of {old} before"
    assert hidden(said, old, new) == ([], said)


@pytest.mark.parametrize("rest", [" what time is it", " hello\nGoodbye"])
@pytest.mark.parametrize(
    ("old", "new", "values"),
    [
        ("Q:", "[Question]", []),
        ("A:", "<answer>", []),
        ("Human:", "[USER]", []),
        ("Subject:", "[Topic]", []),
        ("Warning -", "[WARN]", []),
        ("Obs:", "[OBSERVED]", []),
        ("/help", "[COMMAND]", []),
        ("问：", "[问题]", []),
        ("Q: Ann Lee", "[Question] [NAME]", ["Ann Lee"]),
        ("Ann:", "[USER]", ["Ann"]),
        ("Pat:", "[PATIENT]", ["Pat"]),
        ("Ingrid:", "[SPEAKER_1]", ["Ingrid"]),
        ("Sex: F", "Sex: [GENDER]", ["F"]),
    ],
)
def test_a_rewritten_tag_is_no_redaction_but_a_speakers_name_is(rest, old, new, values):
    assert hidden(old + rest, old, new)[0] == values


@pytest.mark.parametrize(
    "change",
    [
        str.upper,
        str.title,
        *(lambda text, end=end: text[:14] + end for end in ("", "...", " [truncated]")),
    ],
)
def test_another_letter_case_or_a_cut_inside_a_word_leaves_no_initials(change):
    said = "send widgets abroad although a shipper asks double"
    assert hidden(said, said, change(said)) == ([], said)
