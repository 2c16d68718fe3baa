"""What the ledger says about one value. Nothing here holds the value itself."""

from typing import Literal

from msgspec import Struct

from tracer.analysis.privacy.secrets import mask_of

Place = Literal["model", "tool", "answer"]
PLACES: tuple[Place, ...] = ("model", "tool", "answer")
Event = Literal["appeared", "redacted", "detector", "stream", Place]
Verdict = Literal["leak", "unredacted", "unknown", "blocked", "redacted"]
VERDICTS: tuple[Verdict, ...] = ("leak", "unredacted", "unknown", "blocked", "redacted")
"""In the order that a reviewer should see them."""
UNKNOWN = "unknown"


class Stop(Struct, frozen=True, gc=False):
    """One point on a value's path through a thread."""

    event: Event
    """`detector`: the redactor's own model was sent the value, in order to find it."""
    run: int
    span: int | None = None
    name: str = ""
    """The middleware, model or tool."""
    field: str = ""
    caller: str = ""
    """The middleware or tool whose own code made this call."""
    hook: str = ""
    """For a redaction, and for a call that a hook made."""
    strategy: str = ""
    kept_original: bool = False
    """The hook added a redacted copy of a message, and did not replace it."""
    before: str = ""
    """The masked text around the value. Filled in only by `Ledger.path`."""
    after: str = ""


class Row(Struct, frozen=True):
    type: str
    number: int
    verdict: Verdict
    first: Stop
    redactions: tuple[Stop, ...]
    """The first by each hook in each kind of field."""
    arrivals: tuple[Stop, ...]
    """Where the raw value went: the first time for each model, tool and field."""
    unknown: tuple[str, ...]
    """The evidence that is missing, as sentences."""

    @property
    def mask(self) -> str:
        return mask_of(self.type, self.number)

    @property
    def middleware(self) -> str | None:
        """Who redacted it: None for nobody, and "unknown" where a policy hides who."""
        return self.redactions[0].name if self.redactions else None

    @property
    def escapes(self) -> list[Stop]:
        return [stop for stop in self.arrivals if stop.event != "detector"]

    @property
    def reached(self) -> list[Place]:
        events = {stop.event for stop in self.arrivals}
        return [place for place in PLACES if place in events]

    @property
    def detectors(self) -> list[str]:
        return list(dict.fromkeys(stop.name for stop in self.arrivals if stop.event == "detector"))

    @property
    def streamed(self) -> bool:
        return any(stop.event == "stream" for stop in self.arrivals)
