from typing import Annotated, Literal

from django.conf import settings
from ninja import Field, Query, Router, Schema

from tracer.web.access.guards import Request, allow
from tracer.web.compare.detail import Detail
from tracer.web.compare.report import Report
from tracer.web.compare.steps import Steps
from tracer.web.threads.schemas import Piece

router = Router()

Id = Annotated[str, Field(max_length=64, description="A thread's or run's id, or its start.")]


class Sides(Schema):
    a: Id
    b: Id


class FirstDifference(Schema):
    run: int
    middleware: str | None = Field(description="Null where no middleware made the difference.")
    message: str
    does_not_repeat: bool


class StackLine(Schema):
    name: str
    a: int | None = Field(description="Its place in the first stack, from 1.")
    b: int | None
    changes: list[str]


class RunState(Schema):
    number: int
    state: Literal["same", "different", "inherited", "pending"]
    same_answer: bool


class ComparedTotal(Schema):
    name: str
    a: int | float | None = Field(description="Cost is in US dollars, and time in microseconds.")
    b: int | float | None
    estimated: bool = Field(description="It rests on a stand-in, or on the speed of the tape.")


class WordDiff(Schema):
    label: str
    pieces: list[Piece]


class Compared(Schema):
    identical: bool
    finished: bool
    first_difference: FirstDifference | None
    verdict: list[str]
    stack: list[StackLine]
    runs: list[RunState]
    totals: list[ComparedTotal]
    diffs: list[WordDiff] = Field(description="Masked word diffs at the first difference.")
    url: str


@router.get("/compare", auth=allow("read"), response=Compared)
def compare(request: Request, sides: Query[Sides]) -> dict[str, object]:
    """Compare two threads or runs by what models and tools were sent, and by their answers."""
    report = Report(sides.a, sides.b)
    found = report.comparison
    return {
        "identical": found.identical,
        "finished": found.finished,
        "first_difference": found.first_difference,
        "verdict": report.verdict,
        "stack": [StackLine(name=m.name, a=m.a, b=m.b, changes=m.labels) for m in found.stack],
        "runs": found.runs,
        "totals": [
            ComparedTotal(name=total.name, a=total.a, b=total.b, estimated=bool(total.caveat))
            for total in report.totals
        ],
        "diffs": _first_diffs(report),
        "url": settings.TRACER_PUBLIC_URL + report.url,
    }


def _first_diffs(report: Report) -> list[WordDiff]:
    states = [pair.state for pair in report.comparison.runs]
    if "different" not in states:
        return []
    steps = Steps(report, states.index("different"))
    row = steps.first_difference()
    detail = Detail(report, steps.place, steps.line(row) if row else None)
    return [
        WordDiff(label=diff.label, pieces=[Piece(op=op, text=text) for op, text in diff.pieces])
        for diff in detail.nearest or detail.sent
        if diff.state != "same"
    ]
