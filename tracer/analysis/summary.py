"""A run in one record: what a row of the run list shows, and what statistics add up."""

from msgspec import Struct

from tracer.analysis import pricing
from tracer.analysis.changes import changed
from tracer.analysis.history import History
from tracer.analysis.nesting import is_agents_model_call
from tracer.analysis.outcome import Code, current, doing, outcome
from tracer.recording.runs import Recording
from tracer.recording.spans import Span


class HookUse(Struct):
    """The finished invocations of one hook. A pause is neither an error nor a latency."""

    middleware: str
    hook: str
    calls: int = 0
    changed: int = 0
    errors: int = 0
    """Errors that the hook raised itself, not those that passed through it."""
    jumps: int = 0
    own_us: list[int] = []


class ModelUse(Struct):
    """The calls of one model, those made inside hooks and sub-agents included."""

    model: str
    calls: int = 0
    errors: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    unpriced: int = 0
    """Answered calls that `cost` leaves out."""


class Jump(Struct, frozen=True):
    middleware: str
    hook: str
    requested: str
    taken: str | None


class Summary(Struct):
    """Only `question` and `answer` hold payload text. They are whole: mask, then shorten."""

    outcome: str = ""
    code: Code = "running"
    by: str = ""
    """The middleware, model or tool that decided the outcome."""
    by_span: int | None = None
    now: str = ""
    """What a running run is doing."""
    now_span: int | None = None
    now_since_us: int = 0
    """When it began that, from the run's start."""
    question: str = ""
    answer: str = ""
    requested_models: tuple[str, ...] = ()
    """What the agent asked for, before any middleware."""
    answering_models: tuple[str, ...] = ()
    model_calls: int = 0
    tool_calls: int = 0
    failures: int = 0
    """Model and tool calls that raised."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """In US dollars; None where no call has a price."""
    unpriced: int = 0
    duration_us: int | None = None
    spans: int = 0
    stand_ins: int = 0
    jumps: tuple[Jump, ...] = ()
    hooks: tuple[HookUse, ...] = ()
    models: tuple[ModelUse, ...] = ()

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def route(self) -> str:
        """`large`, `large → small` where another model answered, or `large + small` if both did."""
        if set(self.requested_models) < set(self.answering_models):
            return " + ".join(dict.fromkeys(self.requested_models + self.answering_models))
        asked, answered = ", ".join(self.requested_models), ", ".join(self.answering_models)
        return f"{asked} → {answered}" if answered and answered != asked else asked


def summarize(run: Recording) -> Summary:
    ended, now = outcome(run), current(run)
    calls = [span for span in run.spans if span.is_call]
    models = _models([span for span in calls if span.kind == "model"])
    costs = [use.cost for use in models if use.cost is not None]
    own = [s for s in calls if s.start.scope == 0 and is_agents_model_call(s)]
    asked = (s for s in run.roots if s.kind in ("wrap_model_call", "model"))
    question, answer = History.of(run.input).last("human"), run.answer
    return Summary(
        outcome=ended.sentence,
        code=ended.code,
        by=ended.span.name if ended.span else "",
        by_span=ended.span.id if ended.span else None,
        now=doing(now) if now else "",
        now_span=now.id if now else None,
        now_since_us=now.start.at if now else 0,
        question=question.text if question else "",
        answer=answer.text if answer else "",
        requested_models=tuple(dict.fromkeys(s.start.model or s.name for s in asked)),
        answering_models=tuple(dict.fromkeys(s.name for s in own if s.status == "ok")),
        model_calls=sum(use.calls for use in models),
        tool_calls=sum(span.kind == "tool" for span in calls),
        failures=sum(span.status == "error" for span in calls),
        input_tokens=sum(use.input_tokens for use in models),
        output_tokens=sum(use.output_tokens for use in models),
        cost=sum(costs) if costs else None,
        unpriced=sum(use.unpriced for use in models),
        duration_us=run.end.at if run.end else None,
        spans=len(run.spans),
        stand_ins=sum(1 for span in calls if span.end and span.end.source == "stand_in"),
        jumps=_jumps(run),
        hooks=_hooks(run),
        models=models,
    )


def _jumps(run: Recording) -> tuple[Jump, ...]:
    """The distinct jumps that were requested."""
    jumps = (
        Jump(span.name, span.kind, requested, span.jump_taken)
        for span in run.spans
        if (requested := span.jump_requested)
    )
    return tuple(dict.fromkeys(jumps))


def _hooks(run: Recording) -> tuple[HookUse, ...]:
    uses: dict[tuple[str, str], HookUse] = {}
    for span in run.spans:
        if span.is_call or span.end is None:
            continue
        key = span.name, span.kind
        use = uses.get(key) or uses.setdefault(key, HookUse(*key))
        use.calls += 1
        use.changed += changed(span)
        use.jumps += span.jump_taken is not None
        if span.status == "error":
            back = span.attempts[-1].end if span.attempts else None
            use.errors += not (back and back.status == "error")
        if span.status != "interrupted":
            use.own_us.append(span.self_us or 0)
    return tuple(uses.values())


def _models(calls: list[Span]) -> tuple[ModelUse, ...]:
    uses: dict[str, ModelUse] = {}
    for span in calls:
        use = uses.get(span.name) or uses.setdefault(span.name, ModelUse(span.name))
        use.calls += 1
        use.errors += span.status == "error"
        if span.end and span.end.usage:
            use.input_tokens += span.end.usage.input
            use.output_tokens += span.end.usage.output
        if (price := pricing.cost(span)) is not None:
            use.cost = (use.cost or 0) + price
        else:
            use.unpriced += span.status == "ok"
    return tuple(uses.values())
