"""The events of one run, in the order that they happened.

Events hold facts without content, and digests of snapshots. `at` counts microseconds from the
run's start. Fields are positional on the wire: add new ones at the end, with a default.

The fields of each snapshot:

    state                    the state's keys, without `jump_to`
    node hook's output       the update that it returned
    model request            model, system, messages, tools, tool_choice, response_format,
                             settings, and `state.KEY` for each key of `request.state`
    model response           messages, structured_response, and `update.KEY` for each key
                             that an `ExtendedModelResponse` writes
    tool request             name, args, id, tool (the one that runs, where the call names
                             another), and (for wrap hooks) `state.KEY`
    tool response            messages, `update.KEY`, goto and graph from a `Command`,
                             and `write.KEY` (a list) for writes sent straight to the graph
    model call's input       model, system, messages, tools, settings (bound arguments)
    model call's output      messages
    decision model's call    input: model, request; output: value
    processed by a policy    value: what the processor returned

A field that is None or empty is left out of a request or response. `model` is a dictionary with
name, provider and sampling settings, `system` a message, and `tools` a list of dictionaries that
each have a name.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from tracer.recording.agents import Hook
from tracer.recording.values import Digest

Kind = Literal[Hook, "model", "tool"]
SpanStatus = Literal["running", "ok", "error", "interrupted"]
RunStatus = Literal["running", "completed", "waiting", "failed", "cancelled"]
Source = Literal["live", "recorded", "stand_in"]
Count = Annotated[int, Meta(ge=0, lt=2**31)]
Micros = Annotated[int, Meta(ge=0, lt=2**53)]


class Hidden(Struct, array_like=True, frozen=True):
    """Why a payload is absent or processed."""

    how: Literal["omitted", "transformed", "failed"]
    by: Literal["middleware", "default", "init"]
    """The middleware's own TracePolicy, the process-wide one, or an option of `tracer.init`."""
    processor: str = ""


class Failure(Struct, array_like=True, frozen=True):
    type: str
    """The exception's class, as `module.Name`."""
    detail: Digest | None = None
    """A snapshot: message, args, attributes, bases (class names) and traceback."""


class Usage(Struct, array_like=True, frozen=True):
    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0


class Event(Struct, array_like=True, gc=False):
    pass


class RunStart(Event, tag=1):
    epoch: Micros
    agent: Digest
    """Of an `AgentCode`, which the batch carries."""
    state: Digest | None = None
    """The state that the run found, before its input was applied."""
    input: Digest | None = None
    """The input's keys; for a `Command`: resume, `update.KEY` and goto."""
    setting: Digest | None = None
    """context, tags, metadata, configurable, thread_id, recursion_limit, and arguments (by
    middleware name)."""
    resumed: bool = False
    asynchronous: bool = False
    stream_modes: tuple[str, ...] = ()
    unreplayable: str = ""
    """Why this run cannot be replayed, where capture knows."""
    langsmith: tuple[str, str, str] | None = None
    """The API address, project and trace id of the same run in LangSmith."""


class SubAgent(Event, tag=2):
    """An agent starts inside a span. The run's own agent is scope 0."""

    scope: Count
    parent: Count | None
    agent: Digest


class SpanStart(Event, tag=3):
    span: Count
    at: Micros
    kind: Kind
    name: str
    scope: Count
    step: Count
    parent: Count | None = None
    attempt: Count = 0
    """Which call of the parent's handler this is inside, from 1; 0 for the parent's own call."""
    input: Digest | None = None
    hidden: Hidden | None = None
    messages: Count = 0
    model: str = ""
    provider: str = ""
    tool: str = ""


class Pass(Event, tag=4):
    """A wrap hook calls its handler."""

    span: Count
    attempt: Count
    at: Micros
    request: Digest | None = None
    changed: tuple[str, ...] = ()
    messages: Count = 0
    model: str = ""
    model_number: Count = 0
    """Tells model objects of one name apart: 0 is the one that the hook got; others count up."""


class Back(Event, tag=5):
    """The handler returns or raises."""

    span: Count
    attempt: Count
    at: Micros
    status: SpanStatus = "ok"
    response: Digest | None = None
    error: Failure | None = None


class SpanEnd(Event, tag=6):
    span: Count
    at: Micros
    status: SpanStatus = "ok"
    output: Digest | None = None
    hidden: Hidden | None = None
    changed: tuple[str, ...] = ()
    """For a wrap hook: the response's fields that differ from what the handler last gave it."""
    mutated: tuple[str, ...] = ()
    """The input's fields that were changed in place."""
    input_after: Digest | None = None
    error: Failure | None = None
    interrupts: Digest | None = None
    """A snapshot: items, a list of dictionaries with id, value and perhaps response_schema."""
    jump: str | None = None
    goto: str | None = None
    """Where a node hook's `Command` pointed."""
    source: Source | None = None
    usage: Usage | None = None
    model: str = ""
    """The name that the provider answered with."""
    streamed: bool = False
    """The model's tokens went to the caller's stream."""
    overhead: Micros = 0
    """Time that capture spent inside this span, outside its handler."""
    assigned: tuple[str, ...] = ()
    """The keys that a hook set on its copy of the state, and did not return."""
    caught_pause: bool = False
    """The span's own code called `interrupt`, and the pause did not leave it."""


class Step(Event, tag=7):
    """The graph applied the writes of one step through its reducers."""

    scope: Count
    step: Count
    node: str
    """`__start__` (the input), `model`, `tools`, or `MIDDLEWARE.HOOK`."""
    before: Digest | None = None
    after: Digest | None = None
    """Both are absent where a policy covers a span of this step."""
    changed: tuple[str, ...] = ()
    messages: tuple[Count, Count] = (0, 0)
    next: tuple[str, ...] = ()
    """The nodes that the graph routed to; none at the end."""
    jump: str | None = None
    """The jump that was taken."""


class Text(Event, tag=8):
    """Tokens of a reply in progress. Sent only where no hook can still rewrite the reply."""

    span: Count
    text: str


class RunEnd(Event, tag=9):
    at: Micros
    status: RunStatus
    state: Digest | None = None
    error: Failure | None = None
    interrupts: Digest | None = None
    dropped: Count = 0
    """Spans and events that capture could not record."""


AnyEvent = RunStart | SubAgent | SpanStart | Pass | Back | SpanEnd | Step | Text | RunEnd
