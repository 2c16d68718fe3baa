"""Answers the calls of a replay from its tape, and stops the replay where it cannot."""

import threading
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from tracer.capture.context import current_middleware
from tracer.capture.interception import Answer, Call
from tracer.recording.agents import Hook
from tracer.runner.catalog import listed
from tracer.runner.exposure import Exposure
from tracer.runner.orders import Options
from tracer.runner.turns import ReplayStopped, answered
from tracer.runner.worker import guard
from tracer.runner.worker.answers import answer
from tracer.runner.worker.recalling import Recall
from tracer.runner.worker.reports import Reporter, Stop
from tracer.runner.worker.tape import Tape

_GRACE_SECONDS = 1
"""How much longer than the original a call may wait to be cancelled."""


class Player:
    def __init__(
        self, tape: Tape, options: Options, exposure: Exposure | None, report: Reporter
    ) -> None:
        self._tape, self._options, self._exposure, self._report = tape, options, exposure, report
        self._lock = threading.RLock()
        self.cancel: Callable[[], object] = lambda: None
        self.cut_short: Stop | None = None
        """The verdict for running off the end of a turn whose original never finished."""
        self.stopped: Stop | None = None
        """Once set, no call is answered: a hook that catches the stop gains nothing."""
        self.paused_on_stand_in = False
        self.recall = Recall(self.stop)

    def begin_turn(self, cut_short: Stop | None) -> None:
        self.cut_short, self.stopped, self.paused_on_stand_in = cut_short, None, False
        guard.backing_off.clear()

    def __call__(self, call: Call) -> Answer | None:
        with self._lock:
            if self.stopped:
                self.stop(self.stopped)
            if call.kind == "tool" and getattr(call.target, "tool", True) is None:
                return self._unknown_tool(call)
            if served := self._tape.serve(call):
                span = served.take.span
                if not answered(span):
                    patience = (span.duration_us or 0) / 1e6 + _GRACE_SECONDS
                    return Answer(served.source, partial(self._diverge, call), patience)
                if span.status == "error" and self._options.mode != "live":
                    guard.backing_off.set()
                if span.status == "interrupted" and served.source == "stand_in":
                    self.paused_on_stand_in = True
                self.recall.answered(call)
                return Answer(served.source, partial(answer, span, call))
            if self._options.mode == "live" and call.kind != "tool":
                self._check_exposure(call)
            elif call.name not in self._options.tools or call.kind != "tool":
                self._diverge(call)
            return None

    def stop(self, verdict: Stop) -> NoReturn:
        with self._lock:
            if self.stopped is None:
                self.stopped = verdict
                self._report(verdict)
        self.cancel()
        raise ReplayStopped(self.stopped.reason)

    def end_with_original(self) -> None:
        """A caller who stopped reading the stream left no unanswered call to stop at."""
        if self.cut_short and self._options.mode != "live" and self._tape.spent():
            self.stop(self.cut_short)

    def block(self, middleware: str, attempt: str) -> NoReturn:
        reason = f"{middleware or 'The agent'} tried to {attempt}, which an offline replay refuses."
        advice = " Reuse its recorded effect, or let it out." if middleware else ""
        self.stop(Stop("blocked", reason + advice, middleware))

    def lack_effect(self, middleware: str, hook: Hook) -> NoReturn:
        reason = f"The original has no call of {middleware}.{hook} at this point to reuse."
        self.stop(Stop("diverged", reason, middleware))

    def _unknown_tool(self, call: Call) -> Answer:
        """LangChain runs nothing for a tool that the agent lacks, and makes up the error itself."""
        served = self._tape.serve(call)
        messages = served.take.span.output.messages if served and served.take.span.output else ()
        if served and any(message.status == "error" for message in messages):
            return Answer(served.source, None)
        return Answer("live", None)

    def _check_exposure(self, call: Call) -> None:
        middleware = current_middleware() or ""
        if self._exposure and (masks := self._exposure.newly_sent(call.input, middleware)):
            reason = (
                f"This would send {call.name} {listed(masks)}, which the original kept from it."
            )
            self.stop(Stop("blocked", f"{reason} Replay again and confirm, to go ahead."))

    def _diverge(self, call: Call) -> NoReturn:
        if self.cut_short and self._tape.spent():
            self.stop(self.cut_short)
        what = f"the tool {call.name}" if call.kind == "tool" else f"the model {call.name}"
        whose = f"{call.caller}'s call" if call.caller else "this call"
        reason = f"The tape has no answer for {whose} to {what}."
        if self._options.mode == "live":
            reason += " To let it really run, tick it by name."
        nearest = self._tape.nearest(call)
        place = (nearest.run, nearest.span.id) if nearest else ()
        self.stop(Stop("diverged", reason, current_middleware() or "", *place))
