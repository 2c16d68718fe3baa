"""What the `tracer_runs` fixture offers."""

from collections.abc import Collection

from tracer.analysis import findings
from tracer.analysis.change import Change
from tracer.analysis.changes import changes_of
from tracer.analysis.checks.contract import hook_of
from tracer.analysis.findings import Finding
from tracer.analysis.privacy import leaks, ledger
from tracer.analysis.privacy.masks import Masks
from tracer.analysis.privacy.rows import Row
from tracer.analysis.summary import Summary, summarize
from tracer.capture.local import Taped
from tracer.recording.agents import HOOKS
from tracer.recording.runs import Recording
from tracer.recording.spans import Span


class Traced:
    """The runs of one test so far. Everything fails where none was recorded."""

    def __init__(self, taped: Taped) -> None:
        self._taped = taped

    @property
    def runs(self) -> list[Recording]:
        if not self._taped.runs:
            raise AssertionError(
                "Tracer recorded no run. Invoke an agent from create_agent first. One that is "
                "built while conftest.py is imported is too early: build it in a fixture."
            )
        return self._taped.runs

    @property
    def summary(self) -> Summary:
        """The last run's outcome, answer, models, calls and tokens."""
        return summarize(self.runs[-1])

    def hooks(self, hook: str = "") -> list[str]:
        """Each hook that ran, as `middleware.hook`, in order of start; or those of one kind."""
        _require(hook, HOOKS if hook else [""], "hook")
        return [hook_of(s) for s in self._spans() if not s.is_call and hook in ("", s.kind)]

    def jumps(self) -> list[tuple[str, str]]:
        """Each jump that was taken, as (middleware, target)."""
        return [(span.name, span.jump_taken) for span in self._spans() if span.jump_taken]

    def calls(self) -> list[str]:
        """The name of each model and tool that was called, in order of start."""
        return [span.name for span in self._spans() if span.is_call]

    def changes(self, middleware: str) -> list[Change]:
        agents = [run.agent for run in self.runs] + [span.agent for span in self._spans()]
        _require(middleware, {each.name for agent in agents for each in agent.stack}, "middleware")
        hooks = (span for span in self._spans() if span.name == middleware and not span.is_call)
        return [
            change for span in hooks for change in changes_of(span) if not change.is_bookkeeping
        ]

    def findings(self) -> list[Finding]:
        found = []
        for thread in self._threads():
            for place, run in enumerate(thread):
                found += findings.find(run, thread[:place])
            found += leaks.findings(ledger.ledger(thread, Masks()))
        return found

    def audit(self) -> list[Row]:
        """A row for each personal value that was detected or redacted."""
        return [row for thread in self._threads() for row in ledger.ledger(thread, Masks())]

    def assert_no_findings(self, ignore: Collection[str] = ("slow_hook",)) -> None:
        """`slow_hook` is ignored by default, because it depends on the machine."""
        __tracebackhide__ = True
        codes = [ignore] if isinstance(ignore, str) else ignore
        for code in codes:
            _require(code, findings.CODES, "finding")
        found = [each for each in self.findings() if each.code not in codes]
        _fail_on([f"{each.code}: {each.message}\n  Fix: {each.fix}" for each in found])

    def assert_no_leak(self, *, unredacted: bool = True) -> None:
        """No personal value reached a model, a tool or the answer.

        With `unredacted=False`, only values that some middleware redacted count.
        """
        __tracebackhide__ = True
        rows = self.audit()
        lines = [f"{each.message}\n  Fix: {each.fix}" for each in leaks.findings(rows)]
        lines += [
            f"Nothing redacted {row.mask}, and it reached {leaks.places(row.escapes)}."
            for row in rows
            if unredacted and not row.redactions and row.escapes
        ]
        _fail_on(lines)

    def _spans(self) -> list[Span]:
        return [span for run in self.runs for span in run.spans]

    def _threads(self) -> list[list[Recording]]:
        return list(self._taped.threads.values()) or [self.runs]


def _require(name: str, known: Collection[str], what: str) -> None:
    """A misspelt name would otherwise give an empty list, and a test that cannot fail."""
    if name not in known:
        raise ValueError(f'There is no {what} "{name}". There are: {", ".join(sorted(known))}.')


def _fail_on(lines: list[str]) -> None:
    __tracebackhide__ = True
    if lines:
        raise AssertionError("\n".join(lines))
