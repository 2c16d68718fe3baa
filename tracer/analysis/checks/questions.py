"""Tells a hook's question about a tool call from one about something else."""

import re

from tracer.analysis.decisions import Decision
from tracer.recording.values import leaves

_ASKS_LEAVE = re.compile(
    r"approv|authori[sz]|permi(?:t|ssion)|confirm|\b(?:allow|accept|proceed|continue"
    r"|go (?:ahead|on)|ok(?:ay)?|sure|really|run|execute|review|tool"
    r"|(?:do|send) (?:it|this|that))\b"
    r"|\b(?:may|can|shall|should) (?:i|we)\W*$|批准|同意|允许|确[认定]|继续|执行"
)
_ASKS_TO_STOP = re.compile(r"\W*(?:[a-z]+ ){0,4}?(skip|cancel|abort|stop|block|reject|deny)\b")
_VERDICT = re.compile("approv|accept|allow|reject|den[yi]|declin|edit|同意|批准|拒绝")


def is_about_the_call(decision: Decision) -> bool:
    """A bare yes or no decides on a call only if the question names it or asks for leave."""
    approval = decision.approval
    question = _text(approval.value)
    if approval.form != "custom" or not question or _VERDICT.search(_text(decision.value)):
        return True
    name = re.findall(r"[^\W_]+", approval.tool.lower())
    stop = _ASKS_TO_STOP.match(question)
    if stop and stop[1] not in name and not _ASKS_LEAVE.search(question):
        return False  # Here a no lets the call run.
    words = re.findall(r"[^\W_]+", question)
    if _ASKS_LEAVE.search(question) or set(name) <= set(words) or set(words[:1]) <= set(name):
        return True
    quoted = (str(each).lower() for each in (approval.call_id, *_values(approval.args)))
    return approval.value == approval.args or any(len(q) > 2 and q in question for q in quoted)


def _values(args: object) -> list[object]:
    values = leaves(list(args.values())) if isinstance(args, dict) else ()
    return [each for each in values if isinstance(each, str | int | float)]


def _text(value: object) -> str:
    return " ".join(each for each in leaves(value) if isinstance(each, str)).lower()
