"""What is worked out about a run as its events arrive, so that lists need not read them."""

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from tracer import limits
from tracer.analysis import outcome
from tracer.analysis.findings import Finding
from tracer.analysis.summary import Summary, summarize
from tracer.recording.runs import Recording
from tracer.store.models import Run, Status, storable
from tracer.store.sealing import seal, unseal

_EXCERPT = 500
_LARGE_RUN = 50
_STATUSES = frozenset(Status.values)


class Report(Struct):
    """Made from the masked recording. The door masks it again, with what was learned since."""

    summary: Summary = field(default_factory=Summary)
    """Its question and answer are excerpts."""
    findings: list[Finding] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    """Those that the run was invoked with."""
    label: str = ""
    """The `thread_id` that it was invoked with."""


_decode = msgspec.msgpack.Decoder(Report).decode


def make(shown: Recording, findings: list[Finding]) -> Report:
    summary, setting = summarize(shown), shown.setting
    summary = replace(summary, question=_excerpt(summary.question), answer=_excerpt(summary.answer))
    tags, label = (setting.get("tags"), setting.get("thread_id")) if setting else (None, None)
    tags = tags[: limits.TAGS_PER_RUN] if isinstance(tags, list | tuple) else []
    names = [storable(tag) for tag in tags if isinstance(tag, str)]
    return Report(summary, findings, names, "" if label is None else storable(str(label)))


def advance(report: Report, tail: Recording, spans_before: int) -> Report | None:
    """The report with its present place, if a large live run has grown too little for a new one.

    A run is then summarised a logarithmic number of times, not once a batch.
    """
    spans, now = report.summary.spans, outcome.current(tail)
    if spans < _LARGE_RUN or spans_before + len(tail.spans) > spans * 1.2 or now is None:
        return None
    place = {"now": outcome.doing(now), "now_span": now.id, "now_since_us": now.start.at}
    return replace(report, summary=replace(report.summary, **place))


def read(run: Run) -> Report:
    return _decode(unseal(run.thread, run.report)) if run.report else Report()


def write(run: Run, report: Report) -> None:
    """Put a report in the run's row, which the caller saves."""
    run.report = seal(run.thread, msgspec.msgpack.encode(report))
    summary = report.summary
    told = summary.code if summary.code in _STATUSES else Status.COMPLETED
    run.outcome = summary.code if run.ended and told == run.status else ""
    run.codes = " ".join(sorted({finding.code for finding in report.findings}))
    run.duration_us, run.cost = summary.duration_us, summary.cost


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT else text[:_EXCERPT] + "…"
