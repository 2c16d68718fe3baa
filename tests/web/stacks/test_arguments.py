import pytest

from tracer.web.stacks.arguments import Argument

TEXT, WHOLE, FLAG = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
NAMES = {"type": "array", "items": TEXT}
TABLE = {"type": "object", "additionalProperties": FLAG}


def either(*forms):
    return {"anyOf": [*forms, {"type": "null"}]}


@pytest.mark.parametrize(
    ("schema", "typed", "value"),
    [
        (WHOLE, " 12 ", 12),
        (either(WHOLE), "NULL", None),
        (FLAG, "True", True),
        (TEXT, " email ", "email"),
        (TEXT, "12", "12"),
        (TEXT, '"Quoted"', '"Quoted"'),
        (TEXT, '""', ""),
        (either(TEXT), r"[0-9]{3}\b", r"[0-9]{3}\b"),
        (TEXT, "One\r\nTwo", "One\nTwo"),
        (either(NAMES), "search, fetch,", ["search", "fetch"]),
        (NAMES, "search", ["search"]),
        (NAMES, '["a, b"]', ["a, b"]),
        (either(TEXT, WHOLE), "7", 7),
        (TABLE, '{"refund": true}', {"refund": True}),
    ],
)
def test_text_is_read_as_the_value_that_fits(schema, typed, value):
    assert Argument("given", schema).read(typed) == value


@pytest.mark.parametrize(
    "value", ["", " ", "7", "null", "a b", " a ", "中文", 7, None, ["x"], "[1]"]
)
def test_every_value_survives_being_shown_and_read_back(value):
    argument = Argument("given", either(TEXT, WHOLE, NAMES))
    assert argument.read(argument.spell(value)) == value


@pytest.mark.parametrize("value", ["", " ", " padded ", '"quoted"', "null", "a\nb"])
def test_every_text_survives_being_shown_and_read_back(value):
    argument = Argument("given", either(TEXT))
    assert argument.read(argument.spell(value)) == value


def test_a_few_fixed_values_are_a_choice_and_nested_json_is_an_area():
    assert Argument("given", either({"enum": ["end", "error"]}, FLAG)).choices == [
        *("end", "error", "true", "false")
    ]
    table = Argument("given", TABLE)
    assert (table.widget, table.hint) == ("area", 'Give JSON like {"name": true}.')
