"""Writes a thread as a file: masked, or raw so that it can be replayed elsewhere."""

from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from tracer import limits
from tracer.analysis.privacy.spelling import displayable
from tracer.errors import InvalidError
from tracer.recording.agents import AgentCode
from tracer.recording.codec import to_utf8
from tracer.recording.events import AnyEvent, Failure, RunStart, Text
from tracer.recording.values import Digest
from tracer.store import annotations, chunks, code, door, raw
from tracer.store.access import log
from tracer.store.access.roles import Actor
from tracer.store.models import Status, Thread
from tracer.store.sealing import unseal_text
from tracer.store.transfer import file
from tracer.store.transfer.content import Copier

S = TypeVar("S", bound=Struct)
MASKED = "It was imported from a masked file, which lacks the text that a replay needs."


def export(thread: Thread, actor: Actor, *, replayable: bool = False, reason: str = "") -> bytes:
    """Log the export and return the file. A replayable one is a reveal, and needs what one does."""
    actor.require("reveal" if replayable else "read")
    if replayable and not reason.strip():
        message = "A replayable file holds the raw text. Give a reason, for the log."
        raise InvalidError(message, {"reason": message})
    if len(reason) > limits.NOTE_LENGTH:
        message = f"A reason can have at most {limits.NOTE_LENGTH:,} characters."
        raise InvalidError(message, {"reason": message})
    shown = door.open_thread(thread)
    details = {"replayable": replayable}
    log.append(actor.name, "export", thread.id, shown.text(reason.strip()), details)
    return file.write(_Exporter(shown, masked=not replayable).file())


class _Exporter:
    def __init__(self, shown: door.Shown, *, masked: bool) -> None:
        self._shown = shown
        self._masked = masked
        self._text: Callable[[str], str] = shown.text if masked else displayable
        self._copier = Copier()
        self._agents: dict[Digest, AgentCode] = {}

    def file(self) -> file.File:
        shown, text = self._shown, self._text
        recordings = shown.recordings if self._masked else raw.Reader(shown.runs).recordings
        logs, notes = chunks.load(shown.runs), annotations.notes(shown.runs)
        runs = []
        for run, recording in zip(shown.runs, recordings, strict=True):
            self._copier.read_from(recording.contents)
            events, gap = logs[run.id].events(), None if self._masked else logs[run.id].gap
            runs.append(
                file.FileRun(
                    status=Status(run.status),
                    started=run.started,
                    events=self._events(events),
                    gap=gap and len(self._events(events[:gap])),
                    stack_name=run.stack_name,
                    author=run.author,
                    stop_reason=text(unseal_text(run.thread, run.stop_reason)),
                    stop_middleware=run.stop_middleware,
                    tags=[text(tag) for tag in annotations.tags(run)],
                    notes=[file.FileNote(n.author, n.created, text(t)) for n, t in notes[run.id]],
                )
            )
        secrets = [
            file.FileSecret(
                to_utf8(each.mask if self._masked else each.value), each.type, each.number
            )
            for each in shown.view.masks.secrets
        ]
        return file.File(
            format=file.FORMAT,
            version=file.VERSION,
            masked=self._masked,
            agent=shown.thread.agent,
            runs=runs,
            content=self._copier.content,
            agents=self._agents,
            secrets=secrets,
        )

    def _events(self, events: list[AnyEvent | None]) -> list[AnyEvent]:
        """Streamed tokens are left out: the reply has them, and a mask may span two."""
        if self._masked:
            events = self._shown.view.events(events)
        return [self._copy(each) for each in events if each and type(each) is not Text]

    def _copy(self, event: S) -> S:
        changes: dict[str, object] = {}
        for name, value in asdict(event).items():
            if isinstance(value, Failure):
                changes[name] = self._copy(value)
            elif isinstance(value, Digest):
                changes[name] = (self._agent if name == "agent" else self._copier.snapshot)(value)
        if self._masked and type(event) is RunStart:
            changes["unreplayable"] = MASKED
        return replace(event, **changes)

    def _agent(self, digest: Digest) -> Digest:
        agent = (self._shown.view.agent if self._masked else code.get)(digest) or AgentCode("")
        copy = file.agent_digest(agent)
        self._agents[copy] = agent
        return copy
