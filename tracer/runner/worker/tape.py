"""The tape: a thread's recorded model and tool answers, and the rules for serving them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tracer.analysis.compare.identity import Identities, Identity
from tracer.capture.context import here
from tracer.capture.interception import Call
from tracer.recording.events import Source
from tracer.recording.spans import Span
from tracer.runner.orders import Mode
from tracer.runner.turns import Turn, answered, given_up

Request = tuple[tuple[str, Identity], ...]


@dataclass(frozen=True, eq=False)
class Take:
    """One recorded call."""

    place: int
    run: int
    span: Span
    request: Request
    lane: tuple[str, ...]
    """Who called what. A stand-in comes only from the same lane."""

    @property
    def step(self) -> tuple[int, int]:
        return self.run, self.span.start.step


@dataclass(frozen=True)
class Served:
    take: Take
    source: Source


class Tape:
    """Answers are used once and in order, within the turn that they were recorded in."""

    def __init__(self, turns: Sequence[Turn], mode: Mode) -> None:
        self.mode = mode
        self.used: set[int] = set()
        self.stood_in = False
        """Once a stand-in is served, every later model answer rests on it."""
        self._identities = Identities()
        self._turns = [list(self._takes(turn)) for turn in turns]
        self._results = {
            take.request: take
            for takes in reversed(self._turns)
            for take in takes
            if take.span.kind == "tool" and take.span.status == "ok"
        }
        self.wind_to(0, ())

    def wind_to(self, turn: int, used: Iterable[int]) -> None:
        self._takes_now = self._turns[turn]
        self._by_request: defaultdict[Request, list[Take]] = defaultdict(list)
        self._by_lane: defaultdict[tuple[str, ...], list[Take]] = defaultdict(list)
        for take in self._takes_now:
            self._by_request[take.request].append(take)
            self._by_lane[take.lane].append(take)
        self.used = set(used)
        self._served_in: dict[tuple[str, ...], object] = {}
        """By lane: the step of the replay in which its last answer was served."""

    def serve(self, call: Call) -> Served | None:
        request, lane = self._describe(call)
        equal = [take for take in self._by_request[request] if take.place not in self.used]
        if equal:
            take = min(equal, key=lambda each: (each.lane != lane, not _same_id(each, call)))
            secondhand = _is_stand_in(take.span) or (self.stood_in and call.kind != "tool")
            return self._use(take, "stand_in" if secondhand else "recorded")
        if result := self._results.get(request):
            self.stood_in |= _is_stand_in(result.span)
            return Served(result, "stand_in" if _is_stand_in(result.span) else "recorded")
        if self.mode == "offline" and (stand_in := self._at_this_point(call, lane)):
            return self._use(stand_in, "stand_in")
        return None

    def nearest(self, call: Call) -> Take | None:
        """The recorded call that a person should hold an unanswered one against."""
        request, lane = self._describe(call)
        alike = self._by_lane[lane] or [t for t in self._takes_now if t.lane[0] == lane[0]]
        return self._at_this_point(call, lane) or max(
            reversed(alike), key=lambda take: len(set(take.request) & set(request)), default=None
        )

    def spent(self) -> bool:
        """Whether the turn's last answer has been served."""
        return all(take.place in self.used for take in self._takes_now[-1:])

    def _at_this_point(self, call: Call, lane: tuple[str, ...]) -> Take | None:
        takes = self._by_lane[lane]
        left = [take for take in takes if take.place not in self.used]
        if call.kind == "tool" and call.input.get("id"):
            # The recorded reply asked for this very call, whose arguments a hook has since changed.
            return next((take for take in left if _same_id(take, call)), None)
        last = next((take for take in reversed(takes) if take.place in self.used), None)
        if last is None:
            return next(iter(left), None)
        # A second try within one step must not be given the answer to the step after it.
        again = self._served_in.get(lane) == _present_step()
        later = (take for take in left if take.place > last.place)
        return next((take for take in later if (take.step == last.step) == again), None)

    def _use(self, take: Take, source: Source) -> Served:
        self.used.add(take.place)
        self._served_in[take.lane] = _present_step()
        self.stood_in |= source == "stand_in"
        return Served(take, source)

    def _describe(self, call: Call) -> tuple[Request, tuple[str, ...]]:
        request = tuple(self._identities.request(call.input).items())
        return request, _lane(call.kind, call.name, call.caller)

    def _takes(self, turn: Turn) -> Iterable[Take]:
        pairs = zip(turn.runs, turn.recordings, strict=True)
        spans = [(run.number, each, span) for run, each in pairs for span in each.spans]
        for place, (number, recording, span) in enumerate(spans):
            usable = answered(span) or (self.mode != "live" and given_up(span, recording))
            if not (span.is_call and span.input is not None and usable):
                continue
            if self.mode == "offline" or not _is_stand_in(span):
                kind = "decision" if "request" in span.input else span.kind
                lane = _lane(kind, span.name, span.caller.name if span.caller else None)
                request = tuple(self._identities.request(span.input).items())
                yield Take(place, number, span, request, lane)


def _lane(kind: str, name: str, caller: str | None) -> tuple[str, ...]:
    return kind, name if kind == "tool" else "", caller or ""


def _present_step() -> object:
    place = here()
    return place and (place.scope, place.scope.step)


def _is_stand_in(span: Span) -> bool:
    return span.end is not None and span.end.source == "stand_in"


def _same_id(take: Take, call: Call) -> bool:
    return take.span.input is not None and take.span.input.get("id") == call.input.get("id")
