"""Says where a redacted value got out, why, and what would stop it."""

from collections.abc import Iterable
from typing import NamedTuple

from tracer.analysis.checks.contract import Finding
from tracer.analysis.privacy.rows import UNKNOWN, Row, Stop
from tracer.analysis.wording import listed
from tracer.recording.agents import HOOKS

CODE = "redaction_leak"
_NAMED_IN_FINDING = 3


class Cause(NamedTuple):
    why: str
    advice: str


def where(stop: Stop) -> str:
    if stop.event in ("model", "detector"):
        return f"{stop.caller}'s model ({stop.name})" if stop.caller else f"the model ({stop.name})"
    if stop.event == "tool":
        return f"a tool ({stop.name})"
    return "the answer" if stop.event == "answer" else "the caller's stream"


def places(stops: Iterable[Stop]) -> str:
    return listed(map(where, stops))


def runs_too_late(row: Row) -> Stop | None:
    """The call of another hook that would get the redacted text if the two changed places."""
    redaction = row.redactions[0]
    for stop in row.escapes:
        if stop.caller and stop.hook == redaction.hook and _precedes(stop, redaction):
            return stop
    return None


def cause(row: Row) -> Cause:
    """Of a leak's first escape. Later ones mostly follow from it."""
    redaction, stop = row.redactions[0], row.escapes[0]
    who = _who(redaction)
    if any(each.kept_original for each in row.redactions):
        return Cause(
            f"{who} added a redacted copy of the {redaction.field} and left the original.",
            "Give the copy the original message's id, so that it replaces it.",
        )
    if late := runs_too_late(row):
        return Cause(
            f"{late.caller} runs before {who}, so it reads the raw {late.field}.",
            f"Put {who} before {late.caller}.",
        )
    if stop.run < redaction.run:
        return Cause(
            f"It went out in run {stop.run}, and was first redacted in run {redaction.run}.",
            f"Have {who} find it wherever it stands, from the first run on.",
        )
    if stop.event == "stream" and stop.field == "tool result":
        return Cause(
            f"The tool result was streamed before {who} saw it.",
            "Redact in `wrap_tool_call`, before the result is written to the state.",
        )
    if stop.event == "stream":
        return Cause(
            f"The reply was streamed before {who} saw it.",
            "Redact in `wrap_model_call` with streaming off, as PIIMiddleware does for output.",
        )
    fields = list(dict.fromkeys(each.field for each in row.redactions))
    if stop.field not in fields:
        return Cause(
            f"{who} redacted it in the {listed(fields)}, but it was in the {stop.field} too.",
            f"Redact the {stop.field} as well.",
        )
    if stop.caller and stop.hook in HOOKS and _precedes(stop, redaction):
        return Cause(
            f"{stop.caller} sent it from {stop.hook}, before {who} ran in {redaction.hook}.",
            f"Redact in {stop.hook} or earlier, ahead of {stop.caller}.",
        )
    return Cause(
        f"{who} missed another copy or spelling of it in the {stop.field}.",
        "Widen the rule, so that it finds the value wherever it stands.",
    )


def findings(rows: Iterable[Row], run: int | None = None) -> list[Finding]:
    """One finding for the leaks that share a redactor and a cause.

    With `run`, only leaks that this run added to, and only this run's spans as evidence.
    """
    groups: dict[tuple[str, str, Cause], list[Row]] = {}
    for row in rows:
        if row.verdict == "leak":
            groups.setdefault(
                (_who(row.redactions[0]), places(row.escapes), cause(row)), []
            ).append(row)
    found = []
    for (who, reached, (why, advice)), leaks in groups.items():
        stops = [stop for row in leaks for stop in (*row.escapes, *row.redactions)]
        spans = (s.span for s in stops if s.span is not None and run in (None, s.run))
        names = [stop.name for row in leaks for stop in row.redactions if stop.name != UNKNOWN]
        names += (s.caller for row in leaks for s in row.escapes if s.hook in HOOKS)
        masks = [row.mask for row in leaks[:_NAMED_IN_FINDING]]
        masks += [f"{len(leaks) - len(masks)} more"] if len(leaks) > len(masks) else []
        value = "value" if len(leaks) == 1 else "values"
        verb = "blocked" if leaks[0].redactions[0].strategy == "block" else "redacted"
        message = f"{who} {verb} {listed(masks)}, but the raw {value} reached {reached}. {why}"
        evidence = tuple(dict.fromkeys(spans))
        found.append(Finding(CODE, tuple(dict.fromkeys(names)), message, advice, evidence))
    return found


def _who(redaction: Stop) -> str:
    return "A hook that a policy hides" if redaction.name == UNKNOWN else redaction.name


def _precedes(stop: Stop, other: Stop) -> bool:
    return (stop.run, stop.span or 0) < (other.run, other.span or 0)
