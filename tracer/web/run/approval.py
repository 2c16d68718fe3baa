"""The form on which a person answers a waiting run."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from tracer.analysis.decisions import Approval
from tracer.errors import InvalidError


def decision_from(form: Mapping[str, Any], asked: Sequence[Approval]) -> dict[str, Any]:
    """The answer to each interrupt, by its id. The fields are numbered as `asked` is."""
    answers: dict[str, Any] = {}
    for number, approval in enumerate(asked):
        verdict, message, arguments = (
            form.get(f"{name}-{number}", "").strip() for name in ("verdict", "message", "arguments")
        )
        if approval.form == "custom":
            answers[approval.interrupt] = _free_answer(message)
            continue
        decision: dict[str, Any] = {"type": verdict}
        if verdict == "edit":
            decision["edited_action"] = {"name": approval.tool, "args": _arguments(arguments)}
        elif verdict == "respond" or (verdict == "reject" and message):
            decision["message"] = message
        if approval.form == "batched":
            answers.setdefault(approval.interrupt, []).append(decision)
        else:
            answers[approval.interrupt] = decision
    return answers


def _arguments(text: str) -> dict[str, Any]:
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"The edited arguments are not valid JSON: {error}.") from None
    if not isinstance(arguments, dict):
        raise InvalidError('The edited arguments must be a JSON object, such as {"amount": 5}.')
    return arguments


def _free_answer(text: str) -> Any:
    """JSON where it reads as JSON, and otherwise the text itself."""
    if not text:
        raise InvalidError("Type an answer.")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
