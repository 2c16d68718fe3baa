"""Turns a person's decision into the value that a paused run is resumed with."""

from collections.abc import Sequence
from typing import Any, NoReturn

from tracer.errors import InvalidError
from tracer.recording.contents import Snapshot
from tracer.recording.runs import Recording
from tracer.runner import checking
from tracer.runner.catalog import listed

Pause = dict[str, Any]
"""One interrupt: its id, its value and perhaps a response_schema."""


def pauses(interrupts: Snapshot | None) -> list[Pause]:
    return _dicts(interrupts.get("items") if interrupts else None)


def asked(recording: Recording) -> list[Pause]:
    """What a run ended waiting for."""
    return pauses(recording.contents.snapshot(recording.end.interrupts)) if recording.end else []


def resume_value(waiting: Sequence[Pause], decision: Any) -> Any:
    """A decision is a word or one decision for all calls, a list of one a call, or a raw value."""
    ids = [pause.get("id") for pause in waiting]
    if isinstance(decision, dict) and decision and all(key in ids for key in decision):
        by_id = dict(zip(ids, waiting, strict=True))
        return {id_: _answer(by_id[id_], each) for id_, each in decision.items()}
    if len(waiting) == 1 and decision != {}:  # LangGraph reads {} as a map of no ids.
        return _answer(waiting[0], decision)
    each_one = _one_each(decision, len(waiting))
    return {id_: _answer(*pair) for id_, *pair in zip(ids, waiting, each_one, strict=True)}


def question(pause: Pause) -> Any:
    """What a decision was about: for an approval, the calls without the wording around them."""
    value = pause.get("value")
    calls = _calls(value)
    return [(call.get("name"), call.get("args")) for call in calls] if calls else value


def _calls(value: Any) -> list[dict[str, Any]]:
    if not isinstance(value, dict):
        return []
    return [value] if value.get("type") == "tool_approval" else _dicts(value.get("action_requests"))


def _dicts(items: Any) -> list[dict[str, Any]]:
    return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []


def _answer(pause: Pause, decision: Any) -> Any:
    value: Any = pause.get("value")
    if calls := _calls(value):
        reviews = _dicts(value.get("review_configs"))
        allowed = {each.get("action_name"): each.get("allowed_decisions") for each in reviews}
        pairs = zip(calls, _one_each(decision, len(calls)), strict=True)
        decisions = [_verdict(call, each, allowed.get(call.get("name"))) for call, each in pairs]
        decision = {"decisions": decisions} if "action_requests" in value else decisions[0]
    schema = pause.get("response_schema")
    if isinstance(schema, dict) and (problems := checking.problems(schema, decision)):
        _refuse("The decision does not fit what the run asked. " + " ".join(problems.values()))
    return decision


def _one_each(decision: Any, count: int) -> list[Any]:
    if isinstance(decision, dict) and "decisions" in decision:
        decision = decision["decisions"]
    if isinstance(decision, dict) and decision.get("type") == "edit" and count > 1:
        _refuse(f"{count} calls are waiting. To edit one, give a list with a decision for each.")
    if not isinstance(decision, list):
        return [decision] * count
    if len(decision) != count:
        _refuse(f"The run waits for {count} decision(s), and {len(decision)} were given.")
    return decision


def _verdict(call: dict[str, Any], decision: Any, allowed: Sequence[str] | None) -> dict[str, Any]:
    if not isinstance(decision, dict):
        decision = {"type": decision}
    allowed = allowed or ("approve", "reject", "edit", "respond")
    kind = str(decision.get("type")).strip().lower()
    if kind not in allowed:
        _refuse(f"A decision on {call.get('name')} is one of: {listed(allowed)}.")
    verdict: dict[str, Any] = {**decision, "type": kind}
    if kind == "edit":
        action = decision.get("edited_action")
        if not isinstance(action, dict) or not isinstance(action.get("args"), dict):
            _refuse('An edit looks like {"type": "edit", "edited_action": {"args": {...}}}.')
        verdict["edited_action"] = {"name": call.get("name"), **action}
    if not isinstance(decision.get("message", None if kind == "respond" else ""), str):
        _refuse(f'The "message" of a decision to {kind} must be text.')
    return verdict


def _refuse(message: str) -> NoReturn:
    raise InvalidError.about("decision", message)
