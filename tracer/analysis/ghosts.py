"""The hooks that would have run, had a jump not skipped them."""

from dataclasses import dataclass

from tracer.recording.events import Kind
from tracer.recording.runs import Recording
from tracer.recording.spans import Span

_ROUND: tuple[Kind, ...] = ("before_model", "wrap_model_call", "model", "after_model")


@dataclass(frozen=True, slots=True)
class Ghost:
    after: Span
    """The hook that jumped."""
    kind: Kind
    """A hook, or `model` for the model call itself."""
    name: str


def skipped(run: Recording) -> list[Ghost]:
    """What each jump passed over, in the order that it would have run."""
    jumps = (span for span in run.spans if span.is_node and span.jump_taken)
    return [ghost for span in jumps for ghost in _skipped_by(span)]


def _skipped_by(span: Span) -> list[Ghost]:
    def names(kind: Kind) -> list[str]:
        if kind == "model" or kind == "tool":
            return [span.agent.model or kind]
        return span.agent.order(kind)

    peers = names(span.kind)
    rest = peers[peers.index(span.name) + 1 :] if span.name in peers else []
    later: tuple[Kind, ...] = ()
    if span.jump_taken != "model":  # A jump to the model starts a round, so it loses none.
        later = {"before_agent": _ROUND, "before_model": _ROUND[1:]}.get(span.kind, ())
    ghosts = [Ghost(span, span.kind, name) for name in rest]
    return ghosts + [Ghost(span, kind, name) for kind in later for name in names(kind)]
