"""The JSON of threads, runs and spans. Scripts rely on these keys: add to them, never rename."""

from datetime import datetime
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # Before Python 3.12, pydantic reads only this one.

from tracer.analysis.change import Direction, Op
from tracer.recording.events import Kind, Source, SpanStatus

Payload = dict[str, Any] | None


class Jump(TypedDict):
    requested: str
    taken: str | None


class Route(TypedDict):
    """The model that a `wrap_model_call` was given, and the one it passed on in each attempt."""

    received: str
    passed: list[str]


class Spend(TypedDict):
    """Tokens, and their cost in US dollars where the model has a known price."""

    input_tokens: int
    output_tokens: int
    cost: float | None


class Error(TypedDict):
    type: str
    message: str


class Piece(TypedDict):
    op: Literal["equal", "insert", "delete"]
    text: str


class Change(TypedDict):
    title: str
    direction: Direction
    field: str
    op: Op
    attempt: int
    in_place: bool
    bookkeeping: bool
    pieces: list[Piece]


class Span(TypedDict):
    """A hook invocation, model call or tool call. `hidden` names payloads that a policy covers."""

    id: str
    number: int
    parent: str | None
    attempt: int
    kind: Kind
    name: str
    status: SpanStatus
    start_ms: float
    duration_ms: float | None
    self_ms: float | None
    jump: Jump | None
    model: Route | None
    source: Source | None
    changed: bool
    effects: list[str]
    usage: Spend | None
    error: Error | None
    hidden: dict[str, str]
    changes: NotRequired[list[Change]]
    input: NotRequired[Payload]
    output: NotRequired[Payload]


class Touch(TypedDict):
    """What a middleware did to a message or a field, and in which run and span."""

    middleware: str
    hook: str
    op: str
    run: int
    span: int | None


class Entry(TypedDict):
    message: dict[str, Any]
    removed: bool
    touches: list[Touch]


class Conversation(TypedDict):
    items: list[Entry]


class Blame(TypedDict):
    messages: list[Entry]
    removed: list[Entry]
    fields: dict[str, Touch]


class Attempt(TypedDict):
    status: SpanStatus
    request: Payload
    response: Payload
    error: Error | None


class Code(TypedDict):
    file: str
    line: int
    source: str


class SpanDetail(Span):
    attempts: list[Attempt]
    blame: Blame
    code: Code | None


class Skipped(TypedDict):
    """A hook or model call that the jump of span `after` passed over."""

    after: str
    kind: Kind
    name: str


class Finding(TypedDict):
    code: str
    middleware: list[str]
    message: str
    fix: str
    spans: list[str]


class Approval(TypedDict):
    middleware: str
    tool: str
    args: Any
    description: str
    allowed: list[str]
    value: Any


class Decision(TypedDict):
    verdict: str
    tool: str
    args: Any
    message: str


class Note(TypedDict):
    id: int
    author: str
    created: datetime
    text: str


class RunRow(TypedDict):
    """A run in a list, where `question` and `answer` are excerpts. `events` only grows."""

    id: str
    thread: str
    agent: str
    number: int
    url: str
    status: str
    outcome: str
    reason: str
    now: str
    question: str
    answer: str
    model: str
    model_calls: int
    tool_calls: int
    stand_ins: int
    usage: Spend
    started: datetime
    duration_ms: float | None
    author: str
    stack_name: str
    label: str
    tags: list[str]
    events: int
    dropped: int
    findings: list[Finding]


class Run(RunRow):
    stack: list[str]
    spans: list[Span]
    skipped: list[Skipped]
    pending: list[Approval]
    decisions: list[Decision]
    error: Error | None
    metadata: Any
    context: Any


class ThreadHead(TypedDict):
    """A replay has an `origin` and a `mode`, and shares its first `inherited` runs with it."""

    id: str
    agent: str
    url: str
    created: datetime
    origin: str | None
    mode: str | None
    inherited: int
    length: int


class Thread(ThreadHead):
    usage: Spend
    runs: list[Run]


class ThreadRow(ThreadHead):
    latest: RunRow


class ThreadList(TypedDict):
    items: list[ThreadRow]
    next: str | None


class RunList(TypedDict):
    items: list[RunRow]
    next: str | None


class RunMark(TypedDict):
    id: str
    number: int
    status: str
    events: int


class Progress(TypedDict):
    """`busy` is false once nothing is queued or running. A replay is busy between its runs too."""

    id: str
    busy: bool
    runs: list[RunMark]


class Queued(TypedDict):
    """The thread's `id`, and the id and number of the run that was queued."""

    id: str
    run: str
    number: int
    url: str
