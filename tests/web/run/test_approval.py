import pytest

from tracer.analysis.decisions import Approval
from tracer.errors import InvalidError
from tracer.web.run.approval import decision_from

BATCH = [Approval("i", "batched", None, index=n, tool="refund") for n in range(3)]


def test_a_batch_gets_one_decision_for_each_call_in_order():
    form = {
        "verdict-0": "approve",
        "message-0": "Typed before changing my mind",
        "verdict-1": "reject",
        "message-1": " Too much ",
        "verdict-2": "edit",
        "arguments-2": '{\r\n"amount": 5}',
    }
    assert decision_from(form, BATCH) == {
        "i": [
            {"type": "approve"},
            {"type": "reject", "message": "Too much"},
            {"type": "edit", "edited_action": {"name": "refund", "args": {"amount": 5}}},
        ]
    }


def test_a_hooks_own_question_takes_json_or_text():
    asked = [Approval("a", "custom", "Go on?"), Approval("b", "custom", "Name?")]
    assert decision_from({"message-0": "false", "message-1": "Ann"}, asked) == {
        "a": False,
        "b": "Ann",
    }


@pytest.mark.parametrize("arguments", ["{amount: 5}", "[5]", "", "[" * 100_000], ids=len)
def test_edited_arguments_must_be_a_json_object(arguments):
    with pytest.raises(InvalidError, match="JSON"):
        decision_from({"verdict-0": "edit", "arguments-0": arguments}, BATCH[:1])
