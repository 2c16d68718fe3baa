"""A hook keeps sending the agent back."""

from collections.abc import Iterator, Sequence

from tracer.analysis import wording
from tracer.analysis.checks.contract import Fault, grouped, hook_of
from tracer.recording.runs import Recording
from tracer.recording.spans import Span

_TOLERATED = 3
"""Asking the model to try again a few times is a design, unless the run ran out of steps."""


def check(run: Recording, earlier: Sequence[Recording]) -> Iterator[Fault]:
    error = run.end.error if run.end else None
    tolerated = 1 if error and error.type.endswith("GraphRecursionError") else _TOLERATED
    if sum(step.jump is not None for step in run.steps) <= tolerated:
        return
    nodes = (span for span in run.spans if span.is_node)
    for (_, hook), spans in grouped(nodes, lambda s: (s.start.scope, hook_of(s))).items():
        jumps = [span for span in spans if _goes_back(span)]
        # An occasional jump in a long run is not what keeps it going.
        if len(jumps) > tolerated and 3 * len(jumps) >= len(spans):
            target = "the model" if jumps[0].jump_taken == "model" else "the after_agent hooks"
            yield Fault(
                [spans[0].name],
                f"{hook} jumped back to {target} {wording.times(len(jumps))} in one run.",
                "Count the jumps in the state, and stop jumping after two or three.",
                jumps,
            )


def _goes_back(span: Span) -> bool:
    return span.jump_taken == "model" or (span.jump_taken == "end" and span.kind == "after_agent")
