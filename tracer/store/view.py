"""Makes the masked view of a recording: the one that is shown, indexed and exported."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from tracer.analysis.privacy import hold, walk
from tracer.analysis.privacy.masked import MaskedContents
from tracer.analysis.privacy.masks import Masks
from tracer.analysis.privacy.spelling import displayable
from tracer.recording.agents import AgentCode, HookCode
from tracer.recording.events import AnyEvent, SpanStart
from tracer.recording.runs import Recording, assemble
from tracer.recording.values import Digest
from tracer.store import chunks, code


def held(log: chunks.Log, run: Recording, previous: Recording | None = None) -> frozenset[Digest]:
    """What must wait in the raw recording of a log: as in `hold.held`, and all that follows a gap.

    The events that are late may be those in which a hook redacted something.
    """
    if (gap := log.gap) is None:
        return hold.held(run, previous)
    before = assemble(log.events()[:gap], run.contents, code.get)
    return hold.held(before, previous) | (_pieces(run) - _pieces(before))


def _pieces(run: Recording) -> set[Digest]:
    return walk.all_pieces(run.contents, walk.run_snapshots(run))


class View:
    def __init__(self, masks: Masks) -> None:
        self.masks = masks
        self._agents: dict[Digest, AgentCode | None] = {}

    def text(self, text: str) -> str:
        return displayable(self.masks.text(text)) if text else ""

    def recording(
        self,
        events: Iterable[AnyEvent | None],
        contents: MaskedContents,
        agents: Callable[[Digest], AgentCode | None],
    ) -> Recording:
        run = assemble(self.events(events), contents, agents)
        for span in run.spans:
            if span.text:
                span.text = hold.safe_text(span, self.masks)
        return run

    def events(self, events: Iterable[AnyEvent | None]) -> list[AnyEvent | None]:
        """A tool's name is the one fact in events that a model makes up."""
        return [
            self._event(each)
            if type(each) is SpanStart and (each.tool or each.kind == "tool")
            else each
            for each in events
        ]

    def agent(self, digest: Digest) -> AgentCode | None:
        if digest not in self._agents:
            self._agents[digest] = self._agent(digest)
        return self._agents[digest]

    def _agent(self, digest: Digest) -> AgentCode | None:
        """A guard's source may spell out the very name that it redacts."""
        agent = code.get(digest)
        if agent is None:
            return None
        stack = (
            replace(
                each,
                hooks={hook: self._source(body) for hook, body in each.hooks.items()},
                other_methods={key: self._source(body) for key, body in each.other_methods.items()},
            )
            for each in agent.stack
        )
        return replace(agent, stack=tuple(stack))

    def _source(self, hook: HookCode) -> HookCode:
        return replace(hook, file=self.text(hook.file), source=self.text(hook.source))

    def _event(self, start: SpanStart) -> SpanStart:
        name = self.text(start.name) if start.kind == "tool" else start.name
        tool = self.text(start.tool)
        same = (name, tool) == (start.name, start.tool)
        return start if same else replace(start, name=name, tool=tool)
